//go:build faults

package crash_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const seed = `
seq 30 >text; echo plain >plain; echo rc >~/rc; ln -s text link
mkdir -p dir gone/deep old closed
for f in dir/a gone/a gone/deep/b old/a closed/a; do echo "$f" >"$f"; done
chmod 555 closed`

// edits has one of each kind of step that a commit can take.
const edits = `
sed -i 's/^2$/two/; s/^28$/twenty-eight/' text; echo more >>~/rc; ln -sfn dir link
rm -r gone plain; mkdir plain new; echo p >plain/p; echo n >new/n; chmod 555 new
mv old moved; echo added >dir/added; chmod 700 dir; echo edited >closed/a`

// bulk is large enough to be renamed out of the session, where a smaller directory is copied.
const bulk = `
mkdir bulk; i=0; while [ $i -lt 200 ]; do i=$((i+1)); echo $i >bulk/$i; done; chmod 555 bulk
sed -i 's/^2$/two/' text`

// A site says on which filesystems a world's three directories lie.
type site struct{ workspace, home, state, backend string }

func plainSite(t *testing.T, backend string) site {
	dir := testenv.Dir(t)
	return site{dir, dir, dir, backend}
}

// A world is a seeded workspace, a home, and the state for both.
type world struct {
	t                 *testing.T
	root, home, state string
	backend           string
	notices           []string
}

func (at site) world(t *testing.T) *world {
	made := func(under string) string {
		dir, err := os.MkdirTemp(under, "w")
		must(t, err)
		return dir
	}
	w := &world{t: t, root: made(at.workspace) + "/ws", home: made(at.home), state: made(at.state), backend: at.backend}
	t.Setenv("HOME", w.home)
	t.Setenv("XDG_CONFIG_HOME", w.home)
	t.Setenv("WOULDBE_NO_JANITOR", "1")
	if at.backend == "btrfs" {
		testenv.NeedTool(t, "btrfs")
		testenv.Run(t, "btrfs", "subvolume", "create", w.root)
	} else {
		must(t, os.Mkdir(w.root, 0o755))
	}
	w.user(seed)
	return w
}

// user runs a script on the real files.
func (w *world) user(script string) {
	w.t.Helper()
	testenv.Run(w.t, "sh", "-ec", "cd \"$0\"\n"+script, w.root)
}

func (w *world) options() session.Options {
	return session.Options{Dir: w.root, State: w.state, Notify: func(line string) { w.notices = append(w.notices, line) }}
}

func (w *world) open() *session.Workspace {
	w.t.Helper()
	ws, err := session.Open(w.t.Context(), w.options())
	must(w.t, err)
	return ws
}

// run runs a script in a session, which it makes if need be.
func (w *world) run(name, script string) {
	w.t.Helper()
	ws := w.open()
	s, err := ws.Session(name)
	if errors.Is(err, session.ErrNotFound) {
		s, err = ws.Create(w.t.Context(), session.CreateOptions{Name: name, Backend: w.backend})
	}
	must(w.t, err)
	exit, err := s.Run(w.t.Context(), session.Command{Args: []string{"sh", "-ec", script}, Stderr: os.Stderr})
	if must(w.t, errors.Join(err, s.Close())); exit.Status != 0 {
		w.t.Fatalf("the script exited %d", exit.Status)
	}
}

func (w *world) try(verb string) error { return perform(w.t.Context(), w.options(), verb) }

func (w *world) do(verbs ...string) {
	w.t.Helper()
	for _, verb := range verbs {
		if err := w.try(verb); err != nil {
			w.t.Fatalf("%s: %v", verb, err)
		}
	}
}

func (w *world) victim(verb string, env ...string) *exec.Cmd {
	self, err := os.Executable()
	must(w.t, err)
	cmd := exec.Command(self, victimArg, w.root, w.state, verb)
	cmd.Dir, cmd.Env = filepath.Dir(w.root), append(os.Environ(), env...)
	return cmd
}

// interrupt does a verb with a fault at a point, and returns the point's name; or "" if there are
// not that many. If script is empty, the fault is a kill.
func (w *world) interrupt(verb, point, script string) (reached string) {
	w.t.Helper()
	if script != "" {
		script = fmt.Sprintf("cd '%s'; %s", w.root, script)
	}
	out, err := w.victim(verb, "WOULDBE_FAULT="+point, "WOULDBE_FAULT_RUN="+script).CombinedOutput()
	first, _, _ := strings.Cut(string(out), "\n")
	reached, ok := strings.CutPrefix(first, "fault at ")
	if !ok && err != nil || strings.Contains(string(out), "panic") {
		w.t.Fatalf("%s: %v\n%s", verb, err, out)
	}
	return reached
}

// files returns the real files.
func (w *world) files() testenv.Picture {
	w.t.Helper()
	all, err := testenv.Photograph(w.root)
	must(w.t, err)
	home, err := testenv.Photograph(w.home)
	must(w.t, err)
	for path, shot := range home {
		all["~/"+path] = shot
	}
	if _, isRepository := all[".git"]; isRepository {
		w.describeRepository(all)
	}
	return all
}

// pending returns what a commit of a session would write, directories included.
func (w *world) pending(ws *session.Workspace, name string) (p testenv.Picture, unsynced bool, err error) {
	s, err := ws.Session(name)
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	r, err := s.Review(w.t.Context())
	if err != nil {
		return nil, false, err
	}
	p = testenv.Picture{}
	for _, c := range r.WithoutRenames().Changes {
		n := c.After()
		data := []byte(n.Target)
		if n.Kind == tree.File {
			if data, err = n.Bytes(); err != nil {
				return nil, false, err
			}
		}
		data = append(data, strings.Join(c.Summary(), "\n")...)
		p[strings.Replace(c.Path, w.home, "~", 1)] = testenv.Shot{Mode: 1<<16 | n.Perm, Data: fmt.Sprintf("%v %s%s", n.Kind, data, c.Conflict)}
	}
	return p, r.Unsynced, nil
}

// A sight is all that a user can see of a world.
type sight struct {
	files testenv.Picture
	// state has the log, the sessions, their named checkpoints and their changes.
	state testenv.Picture
	// unsynced means that a session's changes come with a warning.
	unsynced bool
}

// look is the next invocation, which recovers by itself.
func (w *world) look() sight {
	w.t.Helper()
	ws := w.open()
	v := sight{files: w.files(), state: testenv.Picture{}}
	log, err := ws.Log()
	must(w.t, err)
	for i, e := range slices.Backward(log) {
		v.state[fmt.Sprint("log ", len(log)-i)] = testenv.Shot{Mode: 1, Data: fmt.Sprint(e.Kind, e.UndoneBy != 0)}
	}
	names, err := ws.Names()
	must(w.t, err)
	for _, name := range names {
		changes, unsynced, err := w.pending(ws, name)
		must(w.t, err)
		v.unsynced = v.unsynced || unsynced
		v.state["session "+name] = testenv.Shot{Mode: 1}
		for path, shot := range changes {
			v.state["change "+name+" "+path] = shot
		}
	}
	return v
}

func (v sight) diff(want sight) string {
	got, wanted := maps.Clone(v.state), maps.Clone(want.state)
	if v.unsynced {
		for _, p := range []testenv.Picture{got, wanted} {
			maps.DeleteFunc(p, func(key string, _ testenv.Shot) bool { return strings.HasPrefix(key, "change ") })
		}
	}
	return v.files.Diff(want.files) + got.Diff(wanted)
}

// leaks ends every session, collects the log, and returns what is left of either.
func (w *world) leaks() (left []string) {
	w.t.Helper()
	ws := w.open()
	names, err := ws.Names()
	must(w.t, err)
	for _, name := range names {
		s, err := ws.Session(name)
		must(w.t, err)
		must(w.t, errors.Join(s.Drop(w.t.Context()), s.Close()))
	}
	w.do("gc all")
	for _, pattern := range []string{
		w.state + "/areas/*", w.state + "/pending/*", w.state + "/annexes/*/*/*", w.state + "/workspaces/*/*/*",
		filepath.Dir(w.home) + "/.wouldbe-commit-*",
	} {
		found, err := filepath.Glob(pattern)
		must(w.t, err)
		left = append(left, slices.DeleteFunc(found, func(path string) bool { return strings.Contains(path, "/workspace/") })...)
	}
	return left
}
