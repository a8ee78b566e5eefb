//go:build faults

package crash_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// saves are a user's writes to what a commit replaces, removes, adds and moves. Each one that finds
// its directory is noted in ../saved.
func saves() map[string]string {
	save := func(paths string) string {
		return `for f in ` + paths + `; do if (echo "mine $f" >>$f) 2>/dev/null; then echo "mine $f" >>../saved; fi; done`
	}
	return map[string]string{
		"in place":  save("text dir/added plain/p"),
		"by rename": `{ cat text; echo "mine text"; } >text~; mv text~ text; echo "mine text" >>../saved`,
		"below":     save("gone/deep/c plain/q old/c moved/c"),
	}
}

func (w *world) checkSaves(when string) {
	w.t.Helper()
	saved, err := os.ReadFile(w.root + "/../saved")
	must(w.t, err)
	files := w.look().files
	for line := range strings.Lines(string(saved)) {
		if !slices.ContainsFunc(files.Paths(), func(path string) bool { return strings.Contains(files[path].Data, line) }) {
			w.t.Fatalf("%s, the user's %q is lost; notices: %q", when, line, w.notices)
		}
	}
}

func TestSaveDuringCommit(t *testing.T) {
	at := plainSite(t, "overlay")
	for name, script := range saves() {
		t.Run(name, func(t *testing.T) {
			for step := 1; ; step++ {
				w := scenarios()[0].stage(t, at)
				point := w.interrupt("commit", strconv.Itoa(step), script)
				w.checkSaves(fmt.Sprintf("after a save at step %d (%s)", step, point))
				if point == "landed" {
					t.Logf("%d steps", step)
					return
				}
			}
		})
	}
}

func TestSaveBetweenCrashAndRecovery(t *testing.T) {
	at := plainSite(t, "overlay")
	for name, script := range saves() {
		t.Run(name, func(t *testing.T) {
			for _, point := range []string{"journalled", "step", "applied", "landed"} {
				w := scenarios()[0].stage(t, at)
				w.interrupt("commit", point, "")
				w.user(script)
				w.checkSaves("after a kill at " + point)
				if point == "applied" && !strings.Contains(strings.Join(w.notices, "\n"), "was not rolled back") {
					t.Errorf("the user is not told what has stayed: %q", w.notices)
				}
				// Whether or not these go through, they must not take the user's work either.
				for _, verb := range []string{"undo", "commit", "gc all"} {
					w.checkSaves(fmt.Sprintf("after a kill at %s and %s (%v)", point, verb, w.try(verb)))
				}
			}
		})
	}
}

func TestPermissionErrorHalfway(t *testing.T) {
	at, lock, unlock := plainSite(t, "overlay"), "chmod 555 ~", "chmod 700 ~"
	if os.Geteuid() == 0 {
		testenv.NeedTool(t, "chattr")
		disk := testenv.Loop(t, "ext4", 1<<28)
		at, lock, unlock = site{disk.Path, disk.Path, disk.Path, "overlay"}, "chattr +i ~", "chattr -i ~"
	}
	throughout(t, some("commit"), at, disaster{script: lock, after: func(w *world) { w.user(unlock) }})
}

func TestConcurrentCommitsQueue(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	var commits []*exec.Cmd
	for i := 1; i < 30; i += 4 {
		w.run(fmt.Sprint("s", i), fmt.Sprintf("sed -i 's/^%d$/edited/' text; echo %[1]d >dir/%[1]d", i))
		commits = append(commits, w.victim(fmt.Sprint("commit -s s", i)))
	}
	before := w.files()
	for _, cmd := range commits {
		cmd.Stderr = os.Stderr
		must(t, cmd.Start())
	}
	for _, cmd := range commits {
		must(t, cmd.Wait())
	}
	if files := w.files(); strings.Count(files["text"].Data, "edited") != len(commits) || len(files) != len(before)+len(commits) {
		t.Fatalf("not every commit has landed:%s", files.Diff(before))
	}
	w.do(slices.Repeat([]string{"undo"}, len(commits))...)
	if diff := w.files().Diff(before); diff != "" {
		t.Fatal(diff)
	}
}

// In a subvolume, a commit is staged in a temporary directory among the real files.
func TestCleaningUpBetweenCrashAndRecovery(t *testing.T) {
	disk := testenv.Loop(t, "btrfs", 1<<30).Path
	w := site{disk, disk, disk, "btrfs"}.world(t)
	w.run("s", "echo theirs >plain")
	w.interrupt("commit", "applied", "")
	w.user("rm -r .wouldbe-commit-*")
	w.do("recover")
	_, kept, _ := strings.Cut(strings.Join(w.notices, "\n"), "earlier version is at ")
	kept, _, _ = strings.Cut(kept, "\n")
	if data, err := os.ReadFile(kept); string(data) != "plain\n" {
		t.Errorf("the earlier version is lost: %v; %q", err, w.notices)
	}
}
