package policy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestCommandSelectsPreset(t *testing.T) {
	u := newUser(t)
	u.write(userFile, "[preset.mine]\ncommands = ['my-agent']\n")
	for command, want := range map[string]string{
		"/opt/bin/claude -p": "claude", "npx -y @openai/codex@latest": "codex", "pipx run aider-chat": "aider", "my-agent": "mine",
		"mine": "mine", "npx cowsay claude": "", "pnpm add opencode-ai": "", "echo claude": "",
	} {
		if got := u.load(command).Agent; got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
	if p := u.load("claude", "agent=none"); p.HideSecrets || p.Agent != "" {
		t.Errorf("%+v", p)
	}
	if _, err := Load(u.request("", "agent=clod")); err == nil {
		t.Error("an unknown preset is taken")
	}
}

func TestEveryPresetCanBePastedAndOverridden(t *testing.T) {
	for _, name := range agent.Names() {
		u := newUser(t)
		want := u.load(name)
		if want.Net != Open || !want.HideSecrets || len(want.Allow) == 0 || len(want.State.Private) == 0 {
			t.Errorf("%+v", want)
		}
		for range 2 {
			text, err := PresetText(u.home, name)
			u.check(err)
			u.write(userFile, text)
			u.is([]string{fmt.Sprint(u.load(name))}, u.short(fmt.Sprint(want)))
		}
		u.write(userFile, "[preset."+name+"]\nallow = ['a.test']")
		got := u.load(name)
		u.is(got.Allow, "a.test")
		u.is(got.Pass, u.short(strings.Join(want.Pass, " ")))
	}
}

func TestPresetFollowsTheEnvironment(t *testing.T) {
	u := newUser(t)
	t.Setenv("CODEX_HOME", "/srv/codex")
	t.Setenv("OPENAI_BASE_URL", "http://localhost:8000/v1")
	p := u.load("codex")
	u.is(append(p.Capture, p.State.Transcripts[0], p.Allow[len(p.Allow)-1]), "/srv/codex /srv/codex/sessions localhost:8000")
}

func TestSecrets(t *testing.T) {
	u := newUser(t)
	for _, file := range []string{".aws/credentials", ".codex/auth.json", ".claude/.credentials.json", "dots/id", "k1", "k2", ".ssh/config"} {
		u.write(file, "dummy")
	}
	u.check(os.Symlink("../dots/id", u.path(".ssh/id")))
	t.Setenv("KUBECONFIG", u.path("k1")+":"+u.path("k2"))
	t.Setenv("NETRC", "/dev/null")
	t.Setenv("GNUPGHOME", u.home)
	p := u.load("codex", "reveal=~/.aws", "reveal-env=NPM_*", "hide-env=OPENAI_ORG")
	u.is(u.view(p).Hide, "~/.ssh ~/dots/id ~/k1 ~/k2 ~/.claude/.credentials.json")
	env := p.Environ(strings.Fields("GITHUB_TOKEN=x ANTHROPIC_API_KEY=x OPENAI_API_KEY=x OPENAI_ORG=x NPM_TOKEN=x TERM=x"), u.home)
	u.is(env[:4], "OPENAI_API_KEY=x NPM_TOKEN=x TERM=x GIT_CONFIG_KEY_0=commit.gpgSign")

	p, err := p.Resume(u.request("claude"))
	u.check(err)
	u.is(u.view(p).Hide, "~/.ssh ~/dots/id ~/k1 ~/k2")
	u.is(p.Environ([]string{"OPENAI_API_KEY=x", "ANTHROPIC_API_KEY=x"}, u.home)[:1], "ANTHROPIC_API_KEY=x")
	if !p.Ignorer()(tree.Path(u.path(".codex/auth.json"))) {
		t.Error("the first agent's login became a change")
	}
}

func TestHidingBeatsThePreset(t *testing.T) {
	u := newUser(t)
	p := u.load("codex", "hide=~/.codex")
	if len(p.Pass)+len(p.State.Files)+len(u.view(p).Reveal) > 0 {
		t.Errorf("%+v", p)
	}
}

func TestWorkspaceInAnAgentsDirectoryIsReviewed(t *testing.T) {
	u := newUser(t)
	for _, dir := range []string{".claude/projects/x", ".claude/cache/x"} {
		r := u.request("claude")
		r.Workspace = u.path(dir)
		p, err := Load(r)
		u.check(err)
		if file := tree.Path(r.Workspace + "/a"); p.Ignorer()(file) || within(file, p.Pass) {
			t.Errorf("%s escapes review", file)
		}
	}
}

func TestView(t *testing.T) {
	u := newUser(t)
	u.write("ws/[a]/b/key.pem", "")
	u.write("opt/tool/run", "")
	u.write(userFile, "")
	u.check(os.Symlink("opt/tool", u.path("tool")))
	v := u.view(u.load("", "hide=../[a]/**/*.pem", "hide-home=true", "reveal=~/tool/run", "pass=~/.config"))
	u.is(v.Hide, "~/ws/[a]/b/key.pem ~/ws/[a]/**/*.pem ~ ~/.config/wouldbe/config.toml ~/.config/wouldbe")
	u.is(v.Reveal, "~/opt/tool/run ~/tool ~/.config ~/ws")
}

func TestSuggest(t *testing.T) {
	u := newUser(t)
	files := []string{".gitconfig", ".ssh/known_hosts", "ws/main.c", "out/old"}
	for i := range minPathsToMerge {
		files = append(files, fmt.Sprintf(".local/lib/tool/%d/a", i), fmt.Sprintf(".config/%d", i))
	}
	use := Usage{Home: u.home, Workspace: u.path("ws"), Written: []tree.Path{tree.Path(u.path("out/new/file"))}}
	for _, file := range files {
		u.write(file, "")
		use.Files = append(use.Files, u.path(file))
	}
	use.Files = append(use.Files, u.path("absent"), u.home, "/etc/passwd")
	use.Hosts = []activity.Host{{Name: "a.test:443", Reached: 1}, {Name: "b.test:443", Refused: 1}}
	traced := u.load("", "allow=*", "trace=true")
	u.write(projectFile, traced.Suggest(use))
	_, err := Trust(u.request(""))
	u.check(err)
	p := u.load("")
	u.is(slices.DeleteFunc(p.Reveal, func(s string) bool { return strings.Contains(s, ".config/") }), "~/.gitconfig ~/.local/lib/tool ~/.ssh/known_hosts ~/out")
	if u.is(p.Allow, "a.test:443"); !p.HideHome || !p.HideSecrets || p.Net != Allow {
		t.Errorf("%+v", p)
	}
	use.Written = append(use.Written, tree.Path(u.path("new")))
	u.has(traced.Suggest(use), "# hide-home is left out: the run needs \"~/new\", which takes all of home.\nreveal = [\"~/.ssh/known_hosts\"]\n")
}
