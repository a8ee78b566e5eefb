//go:build faults

package crash_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/session"
)

func (w *world) holds(path, want string) {
	w.t.Helper()
	if data, _ := os.ReadFile(w.root + "/" + path); string(data) != want {
		w.t.Fatalf("%s holds %q, want %q", path, data, want)
	}
}

// rotate removes one more file each time that it runs, so that no plan is ever up to date.
const rotate = `rm -f "$(find logs gone -type f | head -n 1)"`

func TestFilesVanishUnderACommit(t *testing.T) {
	for _, point := range []string{"logged", "journalled", "step"} {
		t.Run(point, func(t *testing.T) {
			w := plainSite(t, "overlay").world(t)
			w.user(`mkdir logs; for i in $(seq 10 40); do echo $i >logs/$i; done`)
			w.run("s", "rm -r logs/* gone; echo new >plain")
			w.interrupt("commit", point, rotate)
			w.holds("plain", "new\n")
			w.do("undo")
			w.holds("plain", "plain\n")
			w.holds("gone/a", "gone/a\n")
		})
	}
}

func TestCommitIsPlannedAgain(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	w.run("s", "sed -i 's/^2$/two/' text")
	w.interrupt("commit", "journalled", `grep -q mine text || sed -i 's/^20$/mine/' text`)
	w.user("grep -q two text; grep -q mine text")
	w.interrupt("undo", "journalled", `grep -q later text || sed -i 's/^25$/later/' text`)
	w.user("! grep -q two text && grep -q mine text && grep -q later text")

	out, err := w.victim("commit", "WOULDBE_FAULT=journalled", "WOULDBE_FAULT_RUN=echo more >>ws/text").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "after 10 tries") {
		t.Fatalf("a file that never stops changing gave %v: %s", err, out)
	}
}

func TestBusyCacheGivesWay(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	w.user(`mkdir -p ~/.cache/tool`)
	w.run("s", `for i in $(seq 30); do echo session >~/.cache/tool/$i; done; echo new >plain; echo kept >~/.cache/other`)
	w.interrupt("commit", "journalled", `cd ~/.cache/tool; echo real >$(($(ls | wc -l) + 1))`)
	w.holds("plain", "new\n")
	w.user("grep -q kept ~/.cache/other; grep -q real ~/.cache/tool/1")
}

func TestANewPlanIsBoundByTheReview(t *testing.T) {
	for change, want := range map[string]error{`grep -q mine text || sed -i 's/^20$/mine/' text`: session.ErrStale, "rm -f plain": nil} {
		for _, binding := range []string{"digest", "picks", "check"} {
			w := plainSite(t, "overlay").world(t)
			w.run("s", "sed -i 's/^2$/two/' text; rm plain")
			s, err := w.open().Session("s")
			must(t, err)
			review, err := s.Review(t.Context())
			must(t, err)
			var opts session.CommitOptions
			switch binding {
			case "digest":
				opts.Expect, err = review.Digest(t.Context())
				must(t, err)
			case "picks":
				opts.Picks = review.All()
			case "check":
				opts.Check = session.Command{Args: []string{"true"}}
			}
			t.Setenv("WOULDBE_FAULT", "journalled")
			t.Setenv("WOULDBE_FAULT_RUN", "cd "+w.root+"; "+change)
			if _, err := s.Commit(t.Context(), opts); !errors.Is(err, want) {
				t.Errorf("%s, and then %s: got %v, want %v", binding, change, err, want)
			}
			t.Setenv("WOULDBE_FAULT", "")
			must(t, s.Close())
		}
	}
}
