package base

import (
	"math"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// glance looks at the whole workspace, and then begins the run.
func (s *scene) glance() {
	never := func(tree.Path) bool { return false }
	g := Watch{Dir: string(s.state), Roots: []tree.Path{s.root}, Skip: never, LowPriority: never, Indexed: func(tree.Path, tree.Entry) string { return "" }}.Glance()
	<-g.ready // the command would wait for all of a workspace this small
	g.Stop()
	var err error
	s.start, err = clock.Now(s.root)
	s.check(err)
}

// original describes what a path held when the run began.
func (s *scene) original(h *History, name string) string {
	n, known := h.Original(s.root.Join(name), s.start)
	if !known {
		return "unknown"
	} else if !n.Exists() {
		return "absent"
	}
	data, err := n.Bytes()
	s.check(err)
	return string(data)
}

func TestGlanceKnowsWhatTheUserSavedOverBeforeTheWatcherStarted(t *testing.T) {
	s := begin(t, "seq 3 >saved; seq 3 >deleted")
	s.glance()
	s.user("sed -i 1s/1/mine/ saved; rm deleted; seq 2 >added")
	check := func() {
		s.want("saved", "mine 2 3 x", "mine 2 3")
		s.want("saved", "1 2 3 x", "unknown") // nothing tells whether the session read the save
		s.want("deleted", "1 2 3 x", "1 2 3")
		s.want("added", "1 2 x", "1 2")
	}
	check()
	s.watch()
	check()
}

func TestGlanceVouchesForNothingThatChangedAfterTheStart(t *testing.T) {
	s := begin(t, "mkdir d other; seq 3 >saved; seq 3 >deleted; seq 3 >d/a; seq 5 >other/a; printf x >kept")
	start := s.start
	s.user("seq 4 >saved; rm deleted; mv d gone; mv other d")
	s.glance()
	s.start = start
	h := OpenHistory(string(s.state), noRepository{})
	defer h.Close()
	for name, want := range map[string]string{"saved": "unknown", "deleted": "unknown", "d/a": "unknown", "kept": "x"} {
		if got := s.original(h, name); got != want {
			t.Errorf("%s was %q, want %q", name, got, want)
		}
	}
}

func TestFirstGlanceAndFirstScanOutliveTheirRuns(t *testing.T) {
	s := begin(t, "printf one >saved; printf two >deleted")
	s.user("yes | head -c 2000000 >large")
	s.glance()
	first := s.start
	s.check(OpenHistory(string(s.state), noRepository{}).Retire())

	s.user("printf mine >saved; rm deleted; printf new >added")
	s.glance()
	s.watch()
	h := OpenHistory(string(s.state), noRepository{})
	defer h.Close()
	s.check(h.Retire())

	s.start = first
	for name, want := range map[string]string{"saved": "one", "deleted": "two", "added": "absent"} {
		if got := s.original(h, name); got != want {
			t.Errorf("%s was %q, want %q", name, got, want)
		}
	}
	if got := len(s.original(h, "large")); got != 2000000 {
		t.Errorf("the later run's copy of a file that is too large for a glance has %d bytes", got)
	}
}

// Reading such an entry takes a change of its mode, which the end of a short run could cut in half.
func TestGlanceLeavesAloneWhatItsOwnerCannotRead(t *testing.T) {
	s := begin(t, "mkdir dir; seq 3 >dir/a; seq 3 >file; chmod 0 dir file")
	defer s.user("chmod 700 dir file")
	before := s.start
	s.glance()
	for _, name := range []string{"dir", "file"} {
		var st unix.Stat_t
		if s.check(unix.Lstat(string(s.root.Join(name)), &st)); st.Ctim.Nano() >= before {
			t.Errorf("the glance has changed %s", name)
		}
	}
}

func TestGlanceKnowsWhatTheSessionCarriedAway(t *testing.T) {
	emptyDir := tree.Node{Entry: tree.Entry{Kind: tree.Directory, Ctime: math.MaxInt64}}
	for name, c := range map[string]struct {
		user string
		// leftBehind is what the session has in place of the directory. It has the file at newPath.
		leftBehind       tree.Node
		newPath, content string
	}{
		"both rename the directory":  {user: "mv d mine", newPath: "theirs/file", content: "1 2 3"},
		"the session makes it again": {user: "rm -r d", leftBehind: emptyDir, newPath: "theirs/file", content: "1 2 3"},
		"the session edits the file": {user: "rm d/file", newPath: "theirs/file", content: "1 2 3 4"},
		"the session renames it too": {user: "rm d/file", newPath: "other", content: "1 2 3"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "mkdir d; seq 3 >d/file")
			original, err := tree.Live().Stat(s.root.Join("d/file"))
			s.check(err)
			s.glance()
			s.user(c.user)
			blobs := blob.Open(testenv.Dir(t) + "/blobs")
			defer blobs.Close()
			l, moved := Open(testenv.Dir(t), blobs), file(c.content)
			moved.Mtime = original.Mtime
			touches := []snapshot.Touch{{Path: s.root.Join("d"), Head: c.leftBehind, Covers: true}, {Path: s.root.Join(c.newPath), Head: moved}}
			run := Run{Start: s.start, History: OpenHistory(string(s.state), noRepository{}), Scratch: func(tree.Path) bool { return false }}
			s.check(l.Capture(t.Context(), touches, run))
			record, pair := l.Get(s.root.Join("d/file")), Pair{Head: Nothing}
			if l.Choose(&record, &pair); !sameContent(*pair.Base, file("1 2 3")) {
				t.Errorf("the base of the old name is %+v, so the session's file would pass for an addition", pair.Base.Entry)
			}
		})
	}
}
