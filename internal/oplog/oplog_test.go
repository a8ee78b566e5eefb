package oplog_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/sessiontest"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// commit lands the changes at some paths, and returns the entry's ID.
func commit(t *testing.T, f *sessiontest.Fixture, names ...string) (id int) {
	t.Helper()
	f.Locked(func(h *head.Head, survey *plan.Survey) {
		d, err := plan.DecideCommit(survey, f.Choose(survey, names...), "", "session")
		f.Must(err)
		id, err = oplog.Apply(t.Context(), h, d, oplog.Entry{Kind: oplog.KindCommit, Changes: len(names)})
		f.Must(err)
	})
	return id
}

// undo reverses an entry or, for 0, the latest.
func undo(t *testing.T, f *sessiontest.Fixture, id int) error {
	t.Helper()
	u, unlock, err := oplog.BeginUndo(t.Context(), f.Workspace, oplog.UndoRequest{ID: id})
	if err != nil {
		return err
	}
	defer unlock()
	d, err := u.Decide(t.Context())
	if err == nil {
		_, err = u.Apply(t.Context(), d)
	}
	return err
}

func wantReal(t *testing.T, f *sessiontest.Fixture, name, want string) {
	t.Helper()
	if got := f.Real(name); got != want {
		t.Errorf("the real %s is %q, want %q", name, got, want)
	}
}

func wantPending(t *testing.T, f *sessiontest.Fixture, want ...string) {
	t.Helper()
	if got := f.Pending(); !slices.Equal(got, want) {
		t.Errorf("%q are pending, want %q", got, want)
	}
}

// wantLog checks the kinds of the log's entries, newest first.
func wantLog(t *testing.T, f *sessiontest.Fixture, want ...oplog.Kind) {
	t.Helper()
	items, err := oplog.List(f.Workspace)
	f.Must(err)
	var got []oplog.Kind
	for _, item := range items {
		got = append(got, item.Kind)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log has %q, want %q", got, want)
	}
}

func TestCommitUndoAndRedo(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"a": "old\n"})
	f.Run("echo new >a; echo new >b")
	first := commit(t, f, "a")
	wantReal(t, f, "a", "new\n")
	wantReal(t, f, "b", sessiontest.Absent)
	wantPending(t, f, "b")

	f.Must(undo(t, f, 0))
	wantReal(t, f, "a", "old\n")
	wantPending(t, f, "a", "b")
	if err := undo(t, f, first); err == nil {
		t.Error("an entry can be undone twice")
	}
	if err := undo(t, f, 0); !errors.Is(err, state.ErrNotFound) {
		t.Errorf("with nothing left to undo, the error is %v", err)
	}

	f.Must(undo(t, f, first+1))
	wantReal(t, f, "a", "new\n")
	wantLog(t, f, oplog.KindCommit, oplog.KindUndo, oplog.KindCommit)
}

func TestUndoKeepsTheUsersLaterEdits(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"file": "1\n2\n3\n4\n5\n"})
	f.Run("sed -i s/1/session/ file")
	commit(t, f, "file")
	f.Save("file", "user\n2\n3\n4\n5\n")
	if _, ok := errors.AsType[*plan.ConflictError](undo(t, f, 0)); !ok {
		t.Error("undoing a line that the user has rewritten is no conflict")
	}
	wantReal(t, f, "file", "user\n2\n3\n4\n5\n")

	f.Save("file", "session\n2\n3\n4\nuser\n")
	f.Must(undo(t, f, 0))
	wantReal(t, f, "file", "1\n2\n3\n4\nuser\n")
}

func TestASaveAfterThePlanStopsTheWholeCommit(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"a": "old\n", "b": "old\n"})
	f.Run("echo new >a; echo new >b")
	f.Locked(func(h *head.Head, survey *plan.Survey) {
		d, err := plan.DecideCommit(survey, plan.ChooseAll(survey), "", "session")
		f.Must(err)
		f.Save("b", "the user's\n")
		_, err = oplog.Apply(t.Context(), h, d, oplog.Entry{Kind: oplog.KindCommit})
		if _, ok := errors.AsType[*plan.ConflictError](err); !ok {
			t.Errorf("the error is %v, want a conflict", err)
		}
	})
	wantReal(t, f, "a", "old\n")
	wantReal(t, f, "b", "the user's\n")
	wantPending(t, f, "a", "b")
	wantLog(t, f)
}

func TestDiscardedPathsComeBack(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"a": "old\n"})
	f.Run("echo new >a; echo new >b")
	f.Locked(func(h *head.Head, survey *plan.Survey) {
		d := plan.DecideDiscard(survey, f.Choose(survey, "a"))
		_, err := oplog.DiscardPaths(t.Context(), h, d, oplog.Entry{Kind: oplog.KindDiscard, Changes: 1})
		f.Must(err)
	})
	wantPending(t, f, "b")
	f.Must(undo(t, f, 0))
	if got := f.Inside("a"); got != "new\n" {
		t.Errorf("after the undo the session has %q", got)
	}
	wantReal(t, f, "a", "old\n")
}

func TestAnEndedSessionStaysUntilItsEntryGoes(t *testing.T) {
	f := sessiontest.New(t, nil)
	f.Run("echo new >a")
	discard := func() {
		f.Locked(func(h *head.Head, _ *plan.Survey) {
			_, err := oplog.DiscardWhole(t.Context(), h, oplog.Entry{Kind: oplog.KindDiscard, Changes: -1, Ends: true})
			f.Must(err)
		})
	}
	discard()
	if _, err := oplog.LockAndRecover(t.Context(), f.Session); !errors.Is(err, state.ErrNotFound) {
		t.Fatalf("locking a session that has ended gives %v", err)
	}
	_, err := oplog.CollectAll(t.Context(), f.Workspace, false)
	f.Must(err)
	f.Must(undo(t, f, 0))
	wantPending(t, f, "a")

	discard()
	collected, err := oplog.CollectAll(t.Context(), f.Workspace, true)
	f.Must(err)
	if want := (oplog.Collected{Entries: 3, Sessions: 1}); collected != want || disk.Exists(f.Session.Dir.Path) {
		t.Errorf("collected %+v, want %+v and the session's directory gone", collected, want)
	}
}

func TestAnIDIsNeverUsedAgain(t *testing.T) {
	f := sessiontest.New(t, nil)
	f.Run("touch a b")
	first := commit(t, f, "a")
	_, err := oplog.CollectAll(t.Context(), f.Workspace, true)
	f.Must(err)
	if second := commit(t, f, "b"); second <= first {
		t.Errorf("entry %d follows entry %d", second, first)
	}
}

func TestTakingTheLockRollsBackAnUnfinishedEntry(t *testing.T) {
	f := sessiontest.New(t, nil)
	f.Run("touch a")
	// This is what a crash leaves once an entry has been numbered.
	unfinished := f.Workspace.Dir.LogDir().Join("1")
	f.Must(os.Symlink("1", string(f.Workspace.PendingLink())))
	f.Must(os.Mkdir(string(unfinished), 0o700))
	wantPending(t, f, "a")
	if disk.Exists(f.Workspace.PendingLink()) || disk.Exists(unfinished) {
		t.Error("the unfinished entry is still there")
	}
}

func TestUndoDoesNotPassOverADamagedEntry(t *testing.T) {
	f := sessiontest.New(t, nil)
	f.Run("echo new >a; echo new >b")
	commit(t, f, "a")
	commit(t, f, "b")
	f.Must(os.Truncate(string(f.Workspace.Dir.LogDir().Join("2/entry")), 10))
	if err := undo(t, f, 0); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("the error is %v", err)
	}
	wantReal(t, f, "a", "new\n")
	wantLog(t, f, oplog.KindCommit)
}
