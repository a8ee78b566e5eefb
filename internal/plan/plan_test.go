package plan_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/sessiontest"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

const fiveLines = "1\n2\n3\n4\n5\n"

// versions returns what picks hold, by path. A directory is "dir".
func versions(f *sessiontest.Fixture, picks change.Picks) map[string]string {
	all := map[string]string{}
	for c, n := range picks {
		content := "dir"
		if !n.IsDir() {
			content = f.Content(n)
		}
		all[f.Workspace.DisplayPath(c.Path)] = content
	}
	return all
}

func wantVersions(t *testing.T, what string, got, want map[string]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s %q, want %q", what, got, want)
	}
}

func TestSurveyMergesAndWritesNothing(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"both": fiveLines, "touched": "same\n", "users": "old\n"})
	f.Run("sed -i s/1/session/ both; touch touched")
	f.Save("both", "1\n2\n3\n4\nuser\n")
	f.Save("users", "new\n")
	f.Locked(func(_ *head.Head, survey *plan.Survey) {
		d, err := plan.DecideCommit(survey, plan.ChooseAll(survey), "", "session")
		f.Must(err)
		wantVersions(t, "lands", versions(f, d.Land), map[string]string{"both": "session\n2\n3\n4\nuser\n"})
	})
	if got := f.Real("both"); got != "1\n2\n3\n4\nuser\n" {
		t.Errorf("planning has changed the real file to %q", got)
	}
}

func TestChangesToCachesAloneAreNoChanges(t *testing.T) {
	f := sessiontest.New(t, nil)
	hasChanges := func() (has bool) {
		f.Locked(func(_ *head.Head, survey *plan.Survey) { has = survey.HasChanges() })
		return has
	}
	if f.Run("mkdir -p ~/.cache/tool; echo x >~/.cache/tool/x"); hasChanges() {
		t.Error("a file in a cache counts as a change")
	}
	if f.Run("echo x >x"); !hasChanges() {
		t.Error("a file in the workspace does not count as a change")
	}
}

func TestChoicesAtAConflict(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"clash": "base\n"})
	f.Run("echo session >clash; echo new >clean")
	f.Save("clash", "user\n")
	for choice, want := range map[plan.ConflictChoice]struct{ land, drop map[string]string }{
		plan.SkipConflicts: {land: map[string]string{"clean": "new\n"}},
		plan.KeepReal:      {land: map[string]string{"clean": "new\n"}, drop: map[string]string{"clash": "user\n"}},
		plan.KeepSession:   {land: map[string]string{"clean": "new\n", "clash": "session\n"}},
	} {
		f.Locked(func(_ *head.Head, survey *plan.Survey) {
			d, err := plan.DecideCommit(survey, plan.ChooseAll(survey), choice, "label")
			f.Must(err)
			wantVersions(t, string(choice)+" lands", versions(f, d.Land), want.land)
			wantVersions(t, string(choice)+" drops", versions(f, d.Drop), want.drop)
			if len(d.Conflicts) != 1 || d.Conflicts[0].Path != "clash" {
				t.Errorf("%s reports the conflicts %v", choice, d.Conflicts)
			}
		})
	}
	f.Locked(func(_ *head.Head, survey *plan.Survey) {
		d, err := plan.DecideCommit(survey, plan.ChooseAll(survey), plan.WriteMarkers, "label")
		f.Must(err)
		if got := versions(f, d.Land)["clash"]; !strings.Contains(got, "user\n=======\nsession\n>>>>>>> label\n") {
			t.Errorf("markers lands %q", got)
		}
		_, err = plan.DecideCommit(survey, plan.ChooseAll(survey), "", "label")
		if conflict, ok := errors.AsType[*plan.ConflictError](err); !ok || conflict.Conflicts[0].Path != "clash" {
			t.Errorf("with no choice, the error is %v", err)
		}
		if _, err := plan.DecideCommit(survey, f.Choose(survey, "clean"), "", "label"); err != nil {
			t.Errorf("a conflict that is not chosen stops the commit: %v", err)
		}
	})
}

func TestAChosenFileBringsOnlyItsDirectories(t *testing.T) {
	f := sessiontest.New(t, nil)
	f.Run("mkdir -p a/b other; echo 1 >a/b/chosen; echo 2 >a/b/left; echo 3 >other/left")
	f.Locked(func(_ *head.Head, survey *plan.Survey) {
		d, err := plan.DecideCommit(survey, f.Choose(survey, "a/b/chosen"), "", "session")
		f.Must(err)
		wantVersions(t, "lands", versions(f, d.Land), map[string]string{"a": "dir", "a/b": "dir", "a/b/chosen": "1\n"})
	})
}

func TestAPartLandsOneContentAndLeavesTheOther(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"file": fiveLines})
	f.Run("sed -i -e s/1/first/ -e s/5/last/ file")
	const first, last = "first\n2\n3\n4\n5\n", "1\n2\n3\n4\nlast\n"
	f.Locked(func(_ *head.Head, survey *plan.Survey) {
		chosen := plan.NewChosen()
		chosen.Parts[survey.Files.Changes[0]] = &plan.Part{Chosen: []byte(first), Remaining: []byte(last)}
		d, err := plan.DecideCommit(survey, chosen, "", "session")
		f.Must(err)
		wantVersions(t, "a commit lands", versions(f, d.Land), map[string]string{"file": first})
		wantVersions(t, "a discard leaves", versions(f, plan.DecideDiscard(survey, chosen).Drop), map[string]string{"file": last})
		if _, _, err := plan.DecideExport(survey, chosen); err == nil {
			t.Error("a part can be exported")
		}
	})
}

func TestEitherEndOfAMergedRenameChoosesBoth(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"old": fiveLines})
	f.Run("mv old new")
	f.Save("old", fiveLines+"user\n")
	f.Locked(func(_ *head.Head, survey *plan.Survey) {
		d, err := plan.DecideCommit(survey, f.Choose(survey, "old"), "", "session")
		f.Must(err)
		wantVersions(t, "lands", versions(f, d.Land), map[string]string{"old": sessiontest.Absent, "new": fiveLines + "user\n"})
	})
}

func TestRefreshTakesInEditsAndLeavesConflicts(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"merges": fiveLines, "clash": "base\n"})
	f.Run("sed -i s/1/session/ merges; echo session >clash")
	f.Save("merges", fiveLines+"user\n")
	f.Save("clash", "user\n")
	f.Locked(func(h *head.Head, _ *plan.Survey) {
		done, err := plan.Refresh(t.Context(), h)
		f.Must(err)
		if done.Paths != 1 || len(done.Conflicts) != 1 {
			t.Errorf("the refresh reports %+v", done)
		}
	})
	got := map[string]string{"merges": f.Inside("merges"), "clash": f.Inside("clash")}
	wantVersions(t, "the session has", got, map[string]string{"merges": "session\n2\n3\n4\n5\nuser\n", "clash": "session\n"})
}

func TestResumeLetsGoOfWhatNoLongerDiffers(t *testing.T) {
	f := sessiontest.New(t, map[string]string{"file": "old\n"})
	f.Run("echo other >file; echo old >file")
	f.Save("file", "user\n")
	f.Locked(func(h *head.Head, _ *plan.Survey) { f.Must(plan.Resume(t.Context(), h)) })
	if got := f.Inside("file"); got != "user\n" {
		t.Errorf("the session sees %q", got)
	}
}

func TestRewindTakesBackOnlyMatchingPaths(t *testing.T) {
	f := sessiontest.New(t, nil)
	f.Run("echo 1 >a; echo 1 >b")
	f.Locked(func(h *head.Head, _ *plan.Survey) {
		_, err := h.StoreCheckpoint(t.Context(), checkpoint.Checkpoint{Name: "first"})
		f.Must(err)
	})
	f.Run("echo 2 >a; echo 2 >b; echo 2 >c")
	f.Locked(func(h *head.Head, _ *plan.Survey) {
		target, err := h.ManifestOf(t.Context(), "first")
		f.Must(err)
		allButB := func(p tree.Path, _ bool) bool { return p.Base() != "b" }
		amendments, err := plan.Rewind(t.Context(), h, target, allButB, oplog.CommittedEdits)
		f.Must(err)
		f.Must(h.Amend(t.Context(), amendments))
	})
	got := []string{f.Inside("a"), f.Inside("b"), f.Inside("c")}
	if want := []string{"1\n", "2\n", sessiontest.Absent}; !slices.Equal(got, want) {
		t.Errorf("the session has %q, want %q", got, want)
	}
}
