package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/secret"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Repository runs the user's own git in the real repository, with their configuration and credentials.
type Repository struct {
	// GitDir is that of the work tree, and WorkDir is where git and its hooks start.
	GitDir, WorkDir tree.Path
	// MayPrompt lets git and ssh use this process's terminal. Output, unless nil, gets what git says meanwhile.
	MayPrompt bool
	Output    io.Writer

	moreEnv []string
}

func (r Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay = string(r.WorkDir), time.Second
	cmd.Env = slices.Concat(os.Environ(), []string{"GIT_DIR=" + string(r.GitDir)}, r.moreEnv)
	if !r.MayPrompt {
		// A prompt would take the keys of the agent that has the terminal.
		cmd.Env, cmd.SysProcAttr = append(cmd.Env, "GIT_TERMINAL_PROMPT=0"), &syscall.SysProcAttr{Setsid: true}
	}
	return cmd
}

// run returns git's output, or an error with what git said.
func run(cmd *exec.Cmd, input string) (string, error) {
	var output, said bytes.Buffer
	cmd.Stdin = strings.NewReader(input)
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &said
	} else {
		cmd.Stderr = io.MultiWriter(cmd.Stderr, &said)
	}
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited && said.Len() > 0 {
		err = fmt.Errorf("%.600s", secret.WithoutUser(strings.Join(strings.Fields(said.String()), " ")))
	}
	return output.String(), err
}

func (r Repository) run(ctx context.Context, args ...string) (string, error) {
	return run(r.command(ctx, args...), "")
}

// A Remote is one of the real repository's.
type Remote struct {
	Name string
	// FetchURL and PushURLs are as git uses them, after any insteadOf.
	FetchURL string
	PushURLs []string
	// absolutePaths has the absolute form of each URL that is a relative path.
	absolutePaths []string
}

// Remotes lists the repository's remotes.
func (r Repository) Remotes(ctx context.Context) (remotes []Remote, err error) {
	out, err := r.run(ctx, "remote", "-v")
	for _, m := range regexp.MustCompile(`(?m)^([^\t\n]+)\t(.+) \((fetch|push)\)`).FindAllStringSubmatch(out, -1) {
		if len(remotes) == 0 || remotes[len(remotes)-1].Name != m[1] {
			remotes = append(remotes, Remote{Name: m[1]})
		}
		last := &remotes[len(remotes)-1]
		if m[3] == "fetch" {
			last.FetchURL = m[2]
		} else {
			last.PushURLs = append(last.PushURLs, m[2])
		}
		if host, path := splitURL(m[2]); host == "" && !filepath.IsAbs(path) {
			last.absolutePaths = append(last.absolutePaths, filepath.Join(string(r.WorkDir), m[2]))
		}
	}
	return remotes, err
}

func (r Remote) urls() []string {
	return slices.Concat([]string{r.FetchURL}, r.PushURLs, r.absolutePaths)
}

func (r Remote) hasMirrors() bool { return len(r.PushURLs) > 1 }

// pushPlace says where a push goes, in a form that can be stored.
func (r Remote) pushPlace() string { return secret.WithoutUser(strings.Join(r.PushURLs, " ")) }

// splitURL returns the host, which is "" for a local repository, and the path without what is optional at its ends.
func splitURL(url string) (host, path string) {
	withScheme, likeSCP := `^[a-z+]+://(?:[^/]*@)?([^/:]*)(?::\d*)?(/.*)`, `^(?:[^/]*@)?([^/:]+):(.*)`
	path = url
	for _, pattern := range []string{withScheme, likeSCP} {
		if m := regexp.MustCompile(pattern).FindStringSubmatch(url); m != nil {
			host, path = strings.ToLower(m[1]), m[2]
			break
		}
	}
	if path = strings.TrimSuffix(strings.TrimRight(path, "/"), ".git"); host != "" {
		return host, strings.TrimPrefix(path, "/")
	}
	return "", filepath.Clean(path)
}

func sameRepository(a, b string) bool {
	hostA, pathA := splitURL(a)
	hostB, pathB := splitURL(b)
	return hostA == hostB && pathA == pathB
}

// spellings returns the prefixes of the usual ways to write a repository's URL.
func spellings(url string) []string {
	own := strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
	if strings.HasPrefix(own, "http") {
		own = secret.WithoutUser(own) // The spellings are stored, and a user there is often a token.
	}
	host, path := splitURL(url)
	switch {
	case host != "":
		return []string{own, "https://" + host + "/" + path, "ssh://git@" + host + "/" + path, "git@" + host + ":" + path}
	case filepath.IsAbs(path):
		return []string{path, "file://" + path}
	}
	return []string{url}
}

// helperName is the transport that git is told to use.
const helperName = "wouldbe"

// A Setting is one of git's.
type Setting struct{ Key, Value string }

// RepositoryConfig returns a file of settings for the session's version of the repository, and for no other.
func RepositoryConfig(remotes []Remote) (config string) {
	for _, r := range remotes {
		config += fmt.Sprintf("[remote \"%s\"]\n\tvcs = %s\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(r.Name), helperName)
	}
	return config
}

// GitSettings returns what every git in the session needs. self is a shell command that runs this program. gitDir is the
// repository's common directory, and configFile holds RepositoryConfig. All are as the session sees them.
func GitSettings(remotes []Remote, self string, gitDir tree.Path, configFile string) []Setting {
	literal := regexp.MustCompile(`[\\*?\[]`).ReplaceAllString(string(gitDir), `\$0`)
	settings := []Setting{
		// Git runs a helper as one of its commands. An alias is found even after a login shell has reset PATH.
		{"alias.remote-" + helperName, "!" + self + " " + HelperFlag},
		{"includeIf.gitdir:" + literal + ".path", configFile},
		{"includeIf.gitdir:" + literal + "/worktrees/*.path", configFile},
	}
	for _, r := range remotes {
		for _, url := range r.urls() {
			for _, start := range spellings(url) {
				if s := (Setting{"url." + helperName + "::" + start + ".pushInsteadOf", start}); !slices.Contains(settings, s) {
					settings = append(settings, s)
				}
			}
		}
	}
	return settings
}

// refs maps the names of a remote's refs to their objects, and each symbolic one to "@" and its target.
type refs map[string]string

// list asks a remote, by its name or a URL, what it has.
func (r Repository) list(ctx context.Context, remote string, patterns ...string) (refs, error) {
	out, err := r.run(ctx, append([]string{"ls-remote", "--symref", "--", remote}, patterns...)...)
	found := refs{}
	for line := range strings.Lines(out) {
		value, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if _, isSymbolic := found[name]; !isSymbolic {
			found[name] = strings.Replace(value, "ref: ", "@", 1)
		}
	}
	return found, err
}

// pushTarget returns what to list for a remote's state before a push. A name would list where it fetches from.
func (r Remote) pushTarget() string {
	if len(r.PushURLs) == 0 || r.PushURLs[0] == r.FetchURL {
		return r.Name
	}
	return r.PushURLs[0]
}

func (r Repository) isAncestor(ctx context.Context, older, newer string) bool {
	_, err := r.run(ctx, "merge-base", "--is-ancestor", older, newer)
	return err == nil
}

func isObjectName(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}
