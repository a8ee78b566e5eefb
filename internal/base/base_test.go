package base

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A scene is a real workspace during a run.
type scene struct {
	*testing.T
	root, state tree.Path
	start       int64
	changed     chan struct{}
}

type noRepository struct{}

func (noRepository) Clean(tree.Path, tree.Entry) string { return "" }
func (noRepository) Blob(string) ([]byte, error)        { return nil, tree.ErrNoContent }

func begin(t *testing.T, setUp string) *scene {
	top := tree.Path(testenv.Dir(t))
	s := &scene{T: t, root: top.Join("ws"), state: top.Join("state")}
	s.check(os.Mkdir(string(s.root), 0o755))
	s.check(os.Mkdir(string(s.state), 0o755))
	s.user(setUp)
	var err error
	s.start, err = clock.Now(s.root)
	s.check(err)
	return s
}

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) user(script string) { testenv.Run(s, "sh", "-ec", `cd "$0"; `+script, string(s.root)) }

func (s *scene) watch() {
	s.changed = make(chan struct{}, 100)
	never := func(tree.Path) bool { return false }
	ctx, cancel := context.WithCancel(s.Context())
	done := make(chan error)
	// No session runs here, so nothing tells of its reads.
	w := Watch{
		Dir: string(s.state), Roots: []tree.Path{s.root}, Start: s.start, Repo: noRepository{},
		Skip: never, LowPriority: never, Ignored: func(p tree.Path) bool { return strings.HasSuffix(string(p), ".log") },
		SessionRoot: func() (*os.File, error) { return nil, os.ErrNotExist },
		OwnNames:    func(tree.Path) []string { return nil },
		Orphaned:    func() {},
		Changed:     func() { s.changed <- struct{}{} }, Warn: func(m string) { s.Error(m) },
	}
	go func() { done <- w.Run(ctx) }()
	s.Cleanup(func() { cancel(); s.check(<-done) })
	for scanned := false; !scanned; time.Sleep(time.Millisecond) {
		var err error
		_, scanned, err = OpenHistory(string(s.state), noRepository{}).versionsAt(s.root)
		s.check(err)
	}
}

// save changes a file as the user, and waits until the watcher has seen that version.
func (s *scene) save(name, script string) {
	s.user(script)
	now, err := tree.Live().Stat(s.root.Join(name))
	s.check(err)
	for {
		seen, _, err := OpenHistory(string(s.state), noRepository{}).versionsAt(s.root.Join(name))
		if s.check(err); len(seen) > 0 && looksUnchanged(seen[len(seen)-1].Version.Entry, now.Entry) {
			return
		}
		select {
		case <-s.changed:
		case <-time.After(time.Minute):
			s.Fatal("the watcher never saw the save")
		}
	}
}

// baseOf captures a file that the session has written, and describes the base that it gets.
func (s *scene) baseOf(name, head string) string {
	blobs := blob.Open(testenv.Dir(s) + "/blobs")
	defer blobs.Close()
	l := Open(testenv.Dir(s), blobs)
	touch := snapshot.Touch{Path: s.root.Join(name), Head: tree.Node{Entry: tree.Entry{Perm: 0o644}}.WithBytes([]byte(head))}
	run := Run{Start: s.start, History: OpenHistory(string(s.state), noRepository{}), Scratch: func(tree.Path) bool { return false }}
	s.check(l.Capture(s.Context(), []snapshot.Touch{touch}, run))
	record, pair := l.Get(touch.Path), Pair{Head: &touch.Head}
	l.Choose(&record, &pair)
	if pair.Unknown || !pair.Base.Exists() {
		return map[bool]string{true: "unknown", false: "absent"}[pair.Unknown]
	}
	data, err := pair.Base.Bytes()
	s.check(err)
	return strings.Join(strings.Fields(string(data)), " ")
}

func (s *scene) want(name, head, want string) {
	s.Helper()
	if got := s.baseOf(name, strings.ReplaceAll(head+" ", " ", "\n")); got != want {
		s.Errorf("the base of %s with head %q is %q, want %q", name, head, got, want)
	}
}

func TestRealFileIsTheBaseOnlyIfItPredatesTheRun(t *testing.T) {
	s := begin(t, "seq 3 >old; seq 3 >saved; seq 3 >dated")
	s.user("seq 4 >saved; touch -r dated stamp; echo 9 9 9 >dated; touch -r stamp dated; seq 2 >added")
	s.want("old", "1 2 3 x", "1 2 3")
	s.want("new", "x", "absent")
	for _, name := range []string{"saved", "dated", "added"} {
		s.want(name, "1 2 3 x", "unknown")
	}
}

func TestSwappedParentVouchesForNothing(t *testing.T) {
	s := begin(t, "mkdir -p d/sub other/sub kept; seq 3 >d/sub/a; seq 5 >other/sub/a; seq 3 >kept/a")
	s.user("mv d gone; mv other d; touch kept/sibling")
	s.want("d/sub/a", "1 2 3 x", "unknown")
	s.want("kept/a", "1 2 3 x", "1 2 3")
}

func TestWithoutEvidenceOnlyAHeadThatKeepsTheSaveHasAClearBase(t *testing.T) {
	s := begin(t, "seq 3 >a")
	s.watch()
	s.save("a", "sed -i 1s/1/mine/ a")
	s.want("a", "mine 2 3 x", "mine 2 3")
	s.want("a", "1 2 3 x", "unknown")
	s.want("a", "theirs 2 3", "unknown")

	s.save("d/b", "mkdir d; seq 3 >d/b")
	s.want("d/b", "1 2 3 x", "1 2 3")
	s.want("d/b", "x", "unknown")
}

func TestIgnoredLogLeavesTheBudgetToTheSource(t *testing.T) {
	s := begin(t, "seq 3 >a; seq 90000 >dev.log")
	s.watch()
	for i := range 6 {
		s.save("a", fmt.Sprintf("echo %d >>dev.log; echo %[1]d >>a", i))
	}
	files, err := blob.Open(string(s.state.Join("blobs"))).Files()
	s.check(err)
	var kept int64
	for _, size := range files {
		kept += size
	}
	if kept > 2*ignoredFileBudget {
		t.Errorf("%d bytes are kept", kept)
	}
	s.want("dev.log", "x", "unknown")
}

func TestLostRecordsAreDamage(t *testing.T) {
	dir := testenv.Dir(t)
	l := Open(dir, blob.Open(dir+"/blobs"))
	for i := range 2 {
		if err := l.Set([]Record{{Path: tree.Path(fmt.Sprint("/", i))}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Truncate(l.path, l.Size()-1); err != nil {
		t.Fatal(err)
	}
	later := Open(dir, l.blobs)
	later.Expect(l.Size())
	later.Get("/1")
	if err := later.Sync(); err == nil || !strings.Contains(err.Error(), l.path) {
		t.Fatalf("loading a ledger that was cut short: %v", err)
	}
}

func TestSaveThatIsNeitherLoggedNorKeptLeavesTheBaseUnknown(t *testing.T) {
	s := begin(t, "seq 3 >a")
	first, err := tree.Live().Stat(s.root.Join("a"))
	s.check(err)
	logged := []observedVersion{{Path: s.root.Join("a"), Version: blob.Version{Entry: first.Entry}}}
	s.check(historyFormat.Log(string(s.state.Join(historyFile))).Append(logged))
	s.user("truncate -s 17M a")
	s.want("a", "1 2 3 x", "unknown")
}
