// Package sessiontest gives the tests of the packages below session a real workspace with a real session.
package sessiontest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Main is the whole of TestMain. It lets the test binary serve as the sandbox's supervisor.
func Main(m *testing.M) {
	sandbox.Init()
	testenv.DefaultSignals()
	testenv.OwnMounts()
	m.Run()
}

// Absent is what Real and Inside return for a file that does not exist.
const Absent = "(absent)"

// A Fixture is a workspace in a scratch home, with one session named "s". Its methods fail the test at
// any error, and take paths relative to the workspace.
type Fixture struct {
	Workspace *state.Workspace
	Session   *head.Handle
	t         *testing.T
}

// New makes a workspace that has the given files, and then the session. No janitor is started for it.
func New(t *testing.T, files map[string]string) *Fixture {
	t.Helper()
	home := testenv.Dir(t)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("WOULDBE_NO_JANITOR", "1")
	f := &Fixture{t: t}
	root := filepath.Join(home, "project")
	f.Must(os.Mkdir(root, 0o755))
	var err error
	f.Workspace, err = state.Open(tree.Path(root), nil, state.Options{State: filepath.Join(home, "state")})
	f.Must(err)
	for name, content := range files {
		f.Save(name, content)
	}
	f.Session, err = head.CreateEmpty(t.Context(), f.Workspace, head.CreateOptions{Name: "s"})
	f.Must(err)
	t.Cleanup(func() { f.Must(f.Session.Close()) })
	return f
}

// Must fails the test unless err is nil.
func (f *Fixture) Must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Save writes a real file, as the user would.
func (f *Fixture) Save(name, content string) {
	f.t.Helper()
	path := string(f.Workspace.AbsPath(name))
	f.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	f.Must(os.WriteFile(path, []byte(content), 0o644))
}

// Run runs a shell script in the session, which must succeed.
func (f *Fixture) Run(script string) {
	f.t.Helper()
	exit, err := runner.Run(f.t.Context(), f.Session, runner.Command{Args: []string{"sh", "-ec", script}, Stderr: os.Stderr})
	f.Must(err)
	if exit.Status != 0 {
		f.t.Fatalf("%s: exit status %d", script, exit.Status)
	}
}

// Locked holds the workspace's lock and the session's while use runs, and gives it the session's changes.
func (f *Fixture) Locked(use func(*head.Head, *plan.Survey)) {
	f.t.Helper()
	h, unlock, err := oplog.LockForWrite(f.t.Context(), f.Session)
	f.Must(err)
	defer unlock()
	survey, err := plan.SurveyHead(f.t.Context(), h)
	f.Must(err)
	use(h, survey)
}

// Choose chooses the changes at some paths, each of which must have one.
func (f *Fixture) Choose(survey *plan.Survey, names ...string) *plan.Chosen {
	f.t.Helper()
	chosen := plan.NewChosen()
	for _, name := range names {
		c := survey.Files.Find(f.Workspace.AbsPath(name))
		if c == nil {
			f.t.Fatalf("%s has no change", name)
		}
		chosen.AddFile(c)
	}
	return chosen
}

// Pending lists the paths that have a change, in order.
func (f *Fixture) Pending() (names []string) {
	f.t.Helper()
	f.Locked(func(_ *head.Head, survey *plan.Survey) {
		for _, c := range survey.Files.Changes {
			names = append(names, f.Workspace.DisplayPath(c.Path))
		}
	})
	return names
}

// Real returns a real file's content, or Absent.
func (f *Fixture) Real(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(string(f.Workspace.AbsPath(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return Absent
	}
	f.Must(err)
	return string(content)
}

// Inside returns the session's version of a file, or Absent.
func (f *Fixture) Inside(name string) (content string) {
	f.t.Helper()
	f.Locked(func(h *head.Head, _ *plan.Survey) {
		n, err := h.View().Stat(f.Workspace.AbsPath(name))
		f.Must(err)
		content = f.Content(&n)
	})
	return content
}

// Content returns a version's content, or Absent.
func (f *Fixture) Content(n *tree.Node) string {
	f.t.Helper()
	if !n.Exists() {
		return Absent
	}
	content, err := n.Bytes()
	f.Must(err)
	return string(content)
}
