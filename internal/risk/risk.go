// Package risk gives the reasons why a change deserves a closer look.
package risk

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/secret"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// Large is the size from which a file is flagged.
	Large = 100 << 20
	// Mass is the number of files from which a deletion is flagged.
	Mass = 50
)

// GitHook is the reason for a file that git runs, or that makes it run something.
const GitHook = "a git hook"

const agentSettings = "agent settings, which can run commands"

// agentSettingWords are parts of the names that agents give to what steers them.
const agentSettingWords = `setting config hook mcp lsp plugin extension skill command agent rule polic permission trust prompt
instruction workflow memor style keybinding .env .md .sh .js .py .toml .yaml .yml`

// InAgentDir returns the reason that a change has for its path relative to an agent's own directory, or "". It goes by
// words, so that it knows the settings of later versions too.
func InAgentDir(rel string) string {
	top, _, _ := strings.Cut(strings.ToLower(rel), "/")
	for word := range strings.FieldsSeq(agentSettingWords) {
		isExtension := word[0] == '.'
		if isExtension && strings.HasSuffix(top, word) || !isExtension && strings.Contains(top, word) {
			return agentSettings
		}
	}
	return ""
}

// table lists, for each reason, the paths to which the reason applies. A path also stands for
// everything below it. A path that starts with ~ is in the home directory, one that starts with / is
// absolute, and any other matches at any depth.
var table = [...]struct{ reason, paths string }{
	{"runs when a shell starts", `~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.bashrc.d ~/.profile ~/.zshrc
		~/.zshenv ~/.zprofile ~/.zlogin ~/.zlogout ~/.cshrc ~/.tcshrc ~/.kshrc ~/.config/fish ~/.config/zsh ~/.config/nushell
		~/.oh-my-zsh/custom ~/.pam_environment ~/.config/environment.d ~/.tmux.conf ~/.config/tmux
		/etc/profile /etc/profile.d /etc/bash.bashrc /etc/bashrc /etc/zsh /etc/environment`},
	{"runs when a shell enters the directory", `.envrc .mise.toml mise.toml`},
	{"ssh keys or configuration", `~/.ssh /etc/ssh`},
	{"holds credentials", `~/.gnupg ~/.netrc ~/.aws ~/.kube ~/.docker/config.json ~/.git-credentials ~/.config/gh ~/.config/gcloud`},
	{"starts at login", `~/.config/autostart ~/.xinitrc ~/.xprofile ~/.xsession ~/.xsessionrc ~/.local/share/applications /etc/xdg/autostart`},
	{"a cron job", `/etc/crontab /etc/cron.d /etc/cron.hourly /etc/cron.daily /etc/cron.weekly /etc/cron.monthly /var/spool/cron`},
	{"a systemd unit or boot script", `~/.config/systemd ~/.local/share/systemd /etc/systemd /usr/lib/systemd /lib/systemd /etc/init.d /etc/rc.local`},
	{"controls who may log in or become root", `/etc/passwd /etc/shadow /etc/group /etc/sudoers /etc/sudoers.d /etc/pam.d /etc/ld.so.preload`},
	{"git configuration, which can run programs", `~/.gitconfig ~/.config/git /etc/gitconfig .gitmodules`},
	{GitHook, `.husky .githooks .pre-commit-config.yaml .pre-commit-config.yml prek.toml .overcommit.yml .lefthook .lefthook-local
		lefthook.yml lefthook.yaml lefthook.toml lefthook.json .lefthook.yml .lefthook.yaml .lefthook.toml .lefthook.json
		lefthook-local.yml lefthook-local.yaml .lefthook-local.yml .lefthook-local.yaml .config/lefthook.yml .config/lefthook.yaml
		.simple-git-hooks.json simple-git-hooks.json`},
	{"a CI workflow", `.github/workflows .github/actions .gitlab-ci.yml .circleci .buildkite .woodpecker .woodpecker.yml .forgejo/workflows
		.gitea/workflows .travis.yml .drone.yml Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml`},
	{agentSettings, `.claude/settings.json .claude/settings.local.json .claude/hooks .claude/commands .claude/agents
		.claude/skills .claude/plugins .claude.json .mcp.json .codex/config.toml .codex/hooks.json .codex/rules .gemini/settings.json
		.gemini/extensions .gemini/commands .cursor/mcp.json .cursor/hooks.json .opencode opencode.json opencode.jsonc ~/.config/opencode .aider.conf.yml
		.gemini/policies .gemini/.env .gemini/trustedFolders.json .gemini/hooks .gemini/skills .gemini/agents .agents/skills
		.qwen/settings.json .qwen/.env .qwen/extensions .qwen/commands .qwen/skills .qwen/agents .qwen/trustedFolders.json
		.copilot/settings.json .copilot/mcp-config.json .copilot/hooks .github/hooks .github/copilot .github/mcp.json`},
	{"instructions to agents, which they follow in later runs", `AGENTS.md AGENTS.override.md AGENT.md CLAUDE.md CLAUDE.local.md .claude/rules
		GEMINI.md QWEN.md .cursorrules .cursor/rules .windsurfrules .windsurf/rules .clinerules .roo/rules .continue/rules .kiro/steering
		.junie/guidelines.md .goosehints .github/copilot-instructions.md .github/instructions .github/prompts .github/agents`},
	{"editor settings, which can run commands", `.vscode/tasks.json .vscode/settings.json .vscode/launch.json .vscode/mcp.json .devcontainer
		.idea/runConfigurations .idea/workspace.xml .zed .exrc .nvim.lua .dir-locals.el .vimrc ~/.vim ~/.config/nvim ~/.emacs ~/.emacs.d
		~/.config/emacs ~/.config/Code/User`},
	{"package manager settings, which choose the code that gets installed", `.npmrc .yarnrc .yarnrc.yml .cargo/config.toml .cargo/config
		~/.config/pip ~/.pip ~/.pypirc`},
	{"wouldbe's own configuration", `.wouldbe.toml ~/.config/wouldbe`},
}

// A Judge flags the changes of one workspace.
type Judge struct {
	workspace tree.Path
	// exact has the rules with a fixed place, and anywhere the others, by their last name.
	exact    map[tree.Path]string
	anywhere map[string][]rule
	onPath   map[tree.Path]bool
}

type rule struct{ suffix, reason string }

// New returns a Judge. home may be "".
func New(workspace, home tree.Path) *Judge {
	j := &Judge{workspace, map[tree.Path]string{}, map[string][]rule{}, map[tree.Path]bool{}}
	config := os.Getenv("XDG_CONFIG_HOME")
	for _, row := range table {
		for path := range strings.FieldsSeq(row.paths) {
			if rest, ok := strings.CutPrefix(path, "~/.config/"); ok && filepath.IsAbs(config) {
				j.exact[tree.Path(filepath.Join(config, rest))] = row.reason
			}
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				j.exact[home.Join(rest)] = row.reason
			} else if path[0] == '/' {
				j.exact[tree.Path(path)] = row.reason
			} else {
				j.anywhere[filepath.Base(path)] = append(j.anywhere[filepath.Base(path)], rule{"/" + path, row.reason})
			}
		}
	}
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), string(home.Join("bin")), string(home.Join(".local/bin"))) {
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			dir = real
		}
		j.onPath[tree.Path(filepath.Clean(dir))] = true
	}
	return j
}

// Place returns the reason that any change at p has, or "".
func (j *Judge) Place(p tree.Path) string {
	for ; p != "/"; p = p.Dir() {
		if reason := j.exact[p]; reason != "" {
			return reason
		}
		for _, r := range j.anywhere[p.Base()] {
			if strings.HasSuffix(string(p), r.suffix) {
				return r.reason
			}
		}
	}
	return ""
}

// Entry returns the reasons that come from what a change does, whatever its place. noise means that
// the path is among generated files, such as installed packages; there links and sizes are not flagged.
func (j *Judge) Entry(p tree.Path, before, after tree.Entry, noise bool) (reasons []string) {
	runnable := after.Kind == tree.Symlink || after.Kind == tree.File && after.Perm&0o111 != 0
	if runnable && j.onPath[p.Dir()] {
		if before.Exists() {
			reasons = append(reasons, "a program on PATH")
		} else {
			reasons = append(reasons, "a new program on PATH")
		}
	}
	if after.Kind == tree.File && after.Perm&(unix.S_ISUID|unix.S_ISGID) != 0 {
		reasons = append(reasons, "runs with its owner's rights (setuid or setgid)")
	}
	if after.Kind == tree.File && strings.Contains(string(after.Xattrs), "security.capability") {
		reasons = append(reasons, "runs with extra capabilities")
	}
	if after.Kind == tree.CharDevice || after.Kind == tree.BlockDevice {
		reasons = append(reasons, "a device node")
	}
	if after.Kind == tree.File && after.Size >= Large {
		reasons = append(reasons, "very large: "+text.Size(after.Size))
	}
	// Git ignores most .env files, which makes them noise, so only those of packages and caches are exempt.
	isOwnWork := (!noise || p.In(j.workspace)) && !IsInstalled(p)
	isNewFile := after.Kind == tree.File && !before.Exists()
	if isNewFile && secret.IsEnvFile(p.Base()) && isOwnWork {
		reasons = append(reasons, "a new .env, which is where secrets are kept")
	}
	if noise {
		return reasons
	}
	if after.Kind == tree.Symlink && p.In(j.workspace) {
		target := after.Target
		if !filepath.IsAbs(target) {
			target = filepath.Join(string(p.Dir()), target)
		}
		if !tree.Path(filepath.Clean(target)).In(j.workspace) {
			reasons = append(reasons, "a symlink that leaves the workspace")
		}
	}
	return reasons
}
