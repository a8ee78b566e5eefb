// Package stress leans on the real binary. By default each test is small; `make test-stress` runs
// them at full size.
package stress

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

var (
	sessions = flag.Int("sessions", 8, "how many sessions race")
	cycles   = flag.Int("cycles", 15, "how many cycles of run, commit and undo are killed at random")
	files    = flag.Int("files", 1000, "how many files one session changes")
	seed     = flag.Uint64("seed", 1, "seeds the moments of the kills")
	binary   string
)

func TestMain(m *testing.M) {
	sandbox.Init()
	dir, err := os.MkdirTemp("", "wb")
	if err == nil {
		binary = filepath.Join(dir, "wouldbe")
		build := exec.Command("go", "build", "-o", binary, "../../cmd/wouldbe")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	status := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(dir) // a leftover in the temporary directory fails no test
	os.Exit(status)
}

type user struct {
	*testing.T
	home, ws string
}

func newUser(t *testing.T) user {
	if err := sandbox.Available(); err != nil {
		testenv.Missing(t, err.Error())
	}
	home := testenv.Dir(t)
	testenv.Run(t, "mkdir", home+"/ws")
	return user{t, home, home + "/ws"}
}

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = u.ws, []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (u user) do(args ...string) string {
	u.Helper()
	var stderr strings.Builder
	cmd := u.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Errorf("%q: %v\n%s", args[1:], err, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

// leavesNothing ends every session and drops the log. No layer, process or mount may then be left.
func (u user) leavesNothing() {
	for _, line := range strings.Split(u.do(binary, "list"), "\n")[1:] {
		u.do(binary, "discard", "-s", strings.Fields(line)[0])
	}
	// A kill at the very start leaves a bare directory, which is spared for an hour in case its maker lives.
	u.do("sh", "-c", "touch -c -d '2 hours ago' ~/.local/state/wouldbe/workspaces/*/sessions/*")
	var left []string
	for range 100 {
		u.do(binary, "gc", "--all")
		if left = u.leftovers(); left == nil {
			return
		}
		time.Sleep(100 * time.Millisecond) // the janitor may still be on its way out
	}
	u.Errorf("left behind: %q", left)
}

func (u user) leftovers() (left []string) {
	state := u.home + "/.local/state/wouldbe"
	for _, pattern := range []string{"/areas/*", "/pending/*", "/workspaces/*/sessions/*", "/workspaces/*/log/*"} {
		found, _ := filepath.Glob(state + pattern)
		left = append(left, found...)
	}
	processes, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range append(processes, "/proc/self/mountinfo") {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), u.home) {
			left = append(left, path)
		}
	}
	return left
}

func TestSessionsCommitAtOnce(t *testing.T) {
	u := newUser(t)
	lines := *sessions * 10
	u.do("sh", "-c", fmt.Sprintf("seq %d >shared", lines))
	var ran, all sync.WaitGroup
	ran.Add(*sessions)
	for i := range *sessions {
		all.Go(func() {
			name := fmt.Sprint("s", i)
			u.do(binary, "run", "-n", "-s", name, "--", "sh", "-c", fmt.Sprintf(`sed -i '%ds/$/ %s/' shared; mkdir -p d; echo >d/%[2]s`, i*10+5, name))
			ran.Done()
			ran.Wait()
			u.do(binary, "commit", "-s", name)
		})
	}
	all.Wait()
	want := fmt.Sprintln(lines) + fmt.Sprintln(*sessions) + fmt.Sprint(*sessions)
	if got := u.do("sh", "-c", "wc -l <shared; grep -c s shared; ls d | wc -l"); got != want {
		t.Errorf("lines, edited lines and files: %q, want %q", got, want)
	}
	for range *sessions {
		u.do(binary, "undo")
	}
	u.do("sh", "-c", fmt.Sprintf("seq %d | cmp - shared && test ! -e d", lines))
	u.leavesNothing()
}

// generationFiles is how many files TestRandomKills writes at a time.
const generationFiles = 21

// generation returns the number that every file holds, and fails if they differ or one is missing.
func (u user) generation() string {
	u.Helper()
	u.do(binary, "list") // any command recovers
	seen := map[string]int{}
	err := filepath.WalkDir(u.ws, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			seen[strings.TrimSpace(string(data))]++
		}
		return err
	})
	for number, n := range seen {
		if err == nil && len(seen) == 1 && n == generationFiles {
			return number
		}
	}
	u.Fatalf("the workspace is of no one generation: %v, %v", seen, err)
	return ""
}

func TestRandomKills(t *testing.T) {
	u := newUser(t)
	random := rand.New(rand.NewPCG(*seed, 0))
	write := func(n string) string {
		return fmt.Sprintf(`for i in $(seq %d); do echo %s >f$i; done; rm -rf d*; mkdir d%[2]s; echo %[2]s >d%[2]s/x`, generationFiles-1, n)
	}
	u.do("sh", "-c", write("0"))
	killed, usual := map[string]int{}, map[string]time.Duration{}
	// attempt kills a verb at some moment of the time that it last took, and says whether it finished.
	attempt := func(args ...string) bool {
		cmd := u.command(append([]string{binary}, args...)...)
		began := time.Now()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if took := usual[args[0]]; took > 0 {
			defer time.AfterFunc(time.Duration(random.Int64N(int64(took*3/2))), func() { _ = cmd.Process.Kill() }).Stop()
		}
		if err := cmd.Wait(); err == nil {
			usual[args[0]] = time.Since(began)
		} else if cmd.ProcessState.Exited() {
			t.Fatalf("%q: %v", args, err)
		} else {
			killed[args[0]]++
			usual[args[0]] += usual[args[0]] / 8
		}
		return cmd.ProcessState.Success()
	}
	for cycle := 1; cycle <= *cycles && !t.Failed(); cycle++ {
		was, next := u.generation(), strconv.Itoa(cycle)
		run := []string{"run", "-n", "-s", "s", "--", "sh", "-c", write(next)}
		if !attempt(run...) {
			u.do(append([]string{binary}, run...)...)
		}
		// Each step leaves the old generation or the new, and can be done again if it left the old.
		step := func(from, to string, args ...string) {
			if now := u.generation(); now != from {
				t.Fatalf("cycle %d: generation %s before %q, want %s", cycle, now, args, from)
			}
			if !attempt(args...) && u.generation() == from {
				u.do(append([]string{binary}, args...)...)
			}
			if now := u.generation(); now != to {
				t.Fatalf("cycle %d: generation %s after %q, want %s", cycle, now, args, to)
			}
		}
		step(was, next, "commit", "-s", "s")
		step(next, was, "undo")
		step(was, next, "commit", "-s", "s")
	}
	t.Logf("%d cycles; killed: %v", *cycles, killed)
	u.leavesNothing()
}

func TestManyChangedFiles(t *testing.T) {
	u := newUser(t)
	dirs := max(*files/1000, 1)
	began := time.Now()
	lap := func(what string) {
		t.Logf("%s: %v", what, time.Since(began).Round(time.Millisecond))
		began = time.Now()
	}
	u.do(binary, "run", "-n", "-s", "s", "--", "sh", "-c", fmt.Sprintf(`for d in $(seq %d); do mkdir -p new/$d; (cd new/$d; seq 1000 | xargs touch); done`, dirs))
	lap("run")
	if summary := u.do(binary, "status"); strings.Count(summary, "\n") > 23 || !strings.Contains(strings.ReplaceAll(summary, ",", ""), fmt.Sprint(dirs*1000, " added")) {
		t.Errorf("status:\n%s", summary)
	}
	lap("status")
	u.do(binary, "commit")
	lap("commit")
	if got := u.do("sh", "-c", "find . -type f | wc -l"); got != fmt.Sprint(dirs*1000) {
		t.Errorf("%s files landed, want %d", got, dirs*1000)
	}
	u.leavesNothing()
}
