//go:build faults

package crash_test

import (
	"os"
	"strconv"
	"testing"
)

// move takes the workspace into a new directory that has its old name.
func (w *world) move() {
	w.t.Helper()
	w.user(`mv "$PWD" ../aside; mkdir ../ws; mv ../aside ../ws/inner`)
	w.root += "/inner"
}

func TestKillWhileFollowingAMove(t *testing.T) {
	for _, backend := range []string{"overlay", "copy"} {
		t.Run(backend, func(t *testing.T) {
			for step := 1; ; step++ {
				w := plainSite(t, backend).world(t)
				w.run("s", "sed -i 's/^2$/two/' text; echo new >dir/new; rm -r gone")
				w.do("checkpoint", "commit part", "fork saved")
				w.move()
				point := w.interrupt("recover", strconv.Itoa(step), "")
				w.do("undo", "rewind start", "rewind saved", "commit")
				w.holds("dir/new", "new\n")
				w.user("grep -q two text; test ! -e inner")
				if point == "" {
					t.Logf("%d steps", step)
					return
				}
			}
		})
	}
}

func TestMoveBetweenCrashAndRecovery(t *testing.T) {
	for _, point := range []string{"journalled", "step", "landed"} {
		w := plainSite(t, "overlay").world(t)
		w.run("s", edits)
		before := w.files()
		w.interrupt("commit", point, "")
		must(t, os.Rename(w.root, w.root+"2"))
		w.root += "2"
		if w.do("recover"); point != "landed" {
			w.do("commit")
		}
		w.holds("dir/added", "added\n")
		w.do("undo")
		if diff := w.files().Diff(before); diff != "" {
			t.Fatalf("after a kill at %s: %s", point, diff)
		}
	}
}
