package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/overlay"
)

// roleVariable makes the test binary play one of the roles in roles_test.go.
const roleVariable = "SANDBOX_TEST_ROLE"

func TestMain(m *testing.M) {
	Init()
	if role := os.Getenv(roleVariable); role != "" {
		os.Exit(play(role, os.Args[1:]))
	}
	testenv.DefaultSignals()
	os.Exit(m.Run())
}

// A world is a scratch home, which is captured, with a workspace and a state directory in it.
type world struct {
	testing.TB
	top, home, ws, state string
	spec                 Spec

	mu       sync.Mutex
	warnings []string
}

func newWorld(tb testing.TB) *world {
	tb.Helper()
	if err := Available(); err != nil {
		testenv.Missing(tb, err.Error())
	}
	w := worldAt(testenv.Dir(tb))
	w.TB = tb
	w.must(os.MkdirAll(w.ws, 0o755))
	w.must(os.MkdirAll(w.state, 0o700))
	w.spec.Warn = func(line string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.warnings = append(w.warnings, line)
	}
	return w
}

func worldAt(top string) *world {
	w := &world{top: top, home: top + "/home", ws: top + "/home/ws", state: top + "/home/state"}
	layers := &overlay.Layers{Root: "/", Lower: "/", Upper: w.state + "/upper", Work: w.state + "/work"}
	w.spec = Spec{
		Dir:      w.ws,
		Env:      []string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin", "HOME=" + w.home, "TOP=" + top, "SELF=" + self(), "TERM=xterm"},
		Captures: []Capture{{Path: w.home, Layers: layers}, {Path: w.ws, Layers: layers}},
		Mask:     []string{w.state},
		Control:  w.state + "/control",
	}
	return w
}

func self() string {
	exe, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return exe
}

func (w *world) layers() *overlay.Layers { return w.spec.Captures[0].Layers }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (w *world) contains(got, want string) {
	w.Helper()
	if !strings.Contains(got, want) {
		w.Errorf("no %q in %q", want, got)
	}
}

func (w *world) warned() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.warnings, "\n")
}

// outside runs a script in the real workspace.
func (w *world) outside(script string) string {
	w.Helper()
	args := append(append([]string{"-C", w.ws}, w.spec.Env...), "sh", "-ec", script)
	return strings.TrimSpace(testenv.Run(w, "env", args...))
}

func (w *world) capture() (file *os.File, read func() string) {
	file, err := os.CreateTemp(w.top, "output")
	w.must(err)
	w.Cleanup(func() { file.Close() })
	return file, func() string {
		data, err := os.ReadFile(file.Name())
		w.must(err)
		return strings.TrimSpace(string(data))
	}
}

func (w *world) start(argv ...string) (s *Sandbox, output func() string) {
	w.Helper()
	spec := w.spec
	spec.Argv = argv
	spec.Stdout, output = w.capture()
	spec.Stderr = spec.Stdout
	s, err := Start(w.Context(), spec)
	w.must(err)
	w.Cleanup(func() { _, _ = s.Wait() })
	return s, output
}

func (w *world) run(argv ...string) (output string, status int) {
	w.Helper()
	s, read := w.start(argv...)
	status, err := s.Wait()
	w.must(err)
	return read(), status
}

// inside runs a script that must succeed.
func (w *world) inside(script string) string {
	w.Helper()
	output, status := w.run("sh", "-ec", script)
	if status != 0 {
		w.Fatalf("status %d from %s\n%s\n%s", status, script, output, w.warned())
	}
	return output
}

// live starts a sandbox that lasts until the test ends.
func (w *world) live(script string) (*Sandbox, *Client) {
	w.Helper()
	s, output := w.start("sh", "-ec", script+"\necho ready; exec sleep 600")
	w.eventually(func() bool { return strings.HasSuffix(output(), "ready") }, output)
	return s, w.dial()
}

func (w *world) dial() *Client {
	w.Helper()
	c, err := Dial(w.spec.Control)
	w.must(err)
	w.Cleanup(func() { c.Close() })
	return c
}

func (w *world) join(c *Client, script string) string {
	w.Helper()
	file, output := w.capture()
	status, err := c.Join(w.Context(), Spec{Argv: []string{"sh", "-ec", script}, Env: w.spec.Env, Dir: w.ws, Stdout: file, Stderr: file})
	w.must(err)
	if status != 0 {
		w.Fatalf("status %d from %s\n%s", status, script, output())
	}
	return output()
}

func (w *world) eventually(holds func() bool, state func() string) {
	w.Helper()
	for deadline := time.Now().Add(10 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting, with:\n%s", state())
		}
	}
}

// upper lists what the upper layer holds in the home directory.
func (w *world) upper() string {
	var names []string
	root := w.layers().Upper + w.home
	w.must(filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if path != root {
			names = append(names, path[len(root)+1:])
		}
		return err
	}))
	return strings.Join(names, " ")
}
