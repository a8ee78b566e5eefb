//go:build faults

package crash_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/wouldbe-cli/wouldbe/session"
)

func TestRetention(t *testing.T) {
	for setting, want := range map[string][]int{
		"":                           {4, 3, 2, 1},
		"undo-max-size = '1400 KiB'": {4, 3},
		"undo-max-size = 1":          {4},
		"undo-max-age = '0.001s'":    nil,
	} {
		t.Run(setting, func(t *testing.T) {
			w := plainSite(t, "overlay").world(t)
			w.user("head -c 300000 /dev/zero >big1; for i in 2 3 4; do cp big1 big$i; done")
			w.run("waiting", "echo kept >kept")
			for i := 1; i <= 4; i++ {
				w.run("s", fmt.Sprint("rm big", i))
				w.do("commit")
			}
			w.configure(setting)
			w.do("gc")
			log, err := w.open().Log()
			must(t, err)
			var kept []int
			for _, e := range log {
				kept = append(kept, e.ID)
			}
			if !slices.Equal(kept, want) {
				t.Fatalf("the log keeps %v, want %v", kept, want)
			}
			w.do(slices.Repeat([]string{"undo"}, len(want))...)
			w.do("commit -s waiting")
			files := w.files()
			for i := 1; i <= 4; i++ {
				if back := len(files[fmt.Sprint("big", i)].Data) == 300000; back != slices.Contains(want, i) || files["kept"].Data != "kept\n" {
					t.Errorf("big%d is back: %t; kept is %v", i, back, files["kept"])
				}
			}
			if left := w.leaks(); left != nil {
				t.Errorf("these have leaked: %q", left)
			}
		})
	}
}

// configure sets the user's configuration.
func (w *world) configure(text string) {
	w.t.Setenv("XDG_CONFIG_HOME", w.state)
	must(w.t, os.Mkdir(w.state+"/wouldbe", 0o700))
	must(w.t, os.WriteFile(w.state+"/wouldbe/config.toml", []byte(text), 0o600))
}

func TestLastCommitOutlivesALaterDiscard(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	w.configure("undo-max-size = 1")
	before := w.files()
	w.run("first", "rm text")
	w.do("commit -s first")
	w.run("s", "echo 1 >unwanted")
	w.do("discard", "gc", "undo", "undo")
	if diff := w.files().Diff(before); diff != "" {
		t.Error(diff)
	}
}

func TestWhatAnUndoReplacedOutlivesTheCommit(t *testing.T) {
	for _, mine := range []string{"", "echo mine >plain"} {
		w := plainSite(t, "overlay").world(t)
		w.configure("undo-max-size = 1")
		w.run("s", "echo theirs >plain")
		w.do("commit")
		w.user(mine)
		before := w.files()
		undo, err := w.open().Undo(t.Context(), session.UndoOptions{OnConflict: session.KeepSession})
		must(t, err)
		w.do("gc")
		_, err = w.open().Undo(t.Context(), session.UndoOptions{ID: undo.ID, OnConflict: session.KeepSession})
		if diff := w.files().Diff(before); err != nil || diff != "" {
			t.Errorf("after %q: %v%s", mine, err, diff)
		}
	}
}
