package session_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

// TestStories keeps the shortest form of each fault that the model has found, since a change to the
// model changes what its seeds play. "pending" lists every change, with a ! after a conflict.
func TestStories(t *testing.T) {
	for name, story := range map[string]string{
		"a discarded file is not listed": `
			run rm -r d; mkdir d; touch d/m d/n
			discard d/n
			run test "$(ls d)" = m`,
		"a file made in a replaced directory has not seen the user's": `
			run rm -r d; mkdir d
			user echo mine >d/n
			run echo theirs >d/n
			pending d/a d/e/b d/n!`,
		"deleting a parent does not take what the user hid below a deletion": `
			run rm -r d/e
			user echo mine >d/e/n
			run rm -r d
			pending d/a d/e/b d/e/n!`,
		"a rewind after an undo loses nothing": `
			run echo more >>a
			commit --keep
			checkpoint c
			undo
			rewind start
			rewind 2
			pending a
			rewind c
			pending a`,
		"a refresh does not delete the user's new directory": `
			run rm a
			commit --keep
			user mkdir a; echo mine >a/n
			refresh
			pending
			run test -f a/n`,
		"a commit's own new link is no race": `
			user ln a h
			refresh
			run ln a n; rm h
			commit`,
		"an undo's own fresh mtime is no race": `
			user ln a h
			refresh
			run ln a n; rm h
			commit
			undo`,
		"a rewind does not put a directory in place of the user's file": `
			run echo theirs >d/n
			checkpoint c
			user rm -r d; echo mine >d
			rewind start
			run true
			rewind c
			pending d! d/n!`,
		"a directory from an earlier run can be renamed": `
			run mkdir -p n/m; echo theirs >n/m/a
			run mv n moved; rm -r d; cp -a moved n
			run mv n d
			pending d/a d/e/b d/m/a moved/m/a`,
		"a rewind does not bring back the user's deleted directory unasked": `
			run echo theirs >d/n
			checkpoint c
			user rm -r d
			rewind start
			rewind c
			pending d/n!`,
		"a refresh takes in the mode of a directory that has changes in it": `
			run echo theirs >d/n
			user chmod 700 d
			refresh
			run test $(stat -c %a d) = 700
			pending d/n`,
		"keeping the real file drops nothing that was not picked": `
			run echo theirs >d/n; echo other >d/o
			user rm -r d; echo mine >d
			commit d/n --on-conflict=real
			pending d! d/o!`,
		"keeping a real file does not drop the file that replaced its directory": `
			run rm -r d; echo theirs >d
			user mkdir d/x; echo mine >d/x/a
			commit d/x d/e --on-conflict=real
			pending d! d/a d/x/a!
			undo
			pending d! d/a d/e/b d/x/a!
			run grep theirs d`,
		"an undo removes again the directory that came back for a real file": `
			run rm -r d
			user echo mine >>d/e/b
			commit d/e/b --on-conflict=real
			pending d/a
			undo
			pending d/a d/e/b!
			run test ! -e d`,
		"following a deleted directory does not delete it when it comes back": `
			run echo theirs >>d/a; echo more >>a
			user mv d ../away
			discard d
			user mv ../away d
			pending a`,
		"a file that the session never saw is not its base": `
			run rm d/a; echo more >>a
			user rm d/a; mkdir d/a; echo mine >d/a/n
			run rm -r d; mkdir -p d/a; echo theirs >d/a/n
			pending a d/a/n! d/e/b`,
		"a rewind past merged hunks keeps the user's lines": `
			user seq 60 >a
			refresh
			run sed -i 's/^1$/one/; s/^20$/twenty/; s/^40$/forty/' a
			user sed -i 's/^50$/fifty/' a
			commit --hunk=a
			checkpoint c
			user sed -i 's/^60$/sixty/' a
			commit --hunk=a
			rewind c
			commit
			user grep sixty a; grep forty a`,
		"a rewind does not bring back a committed file that the user deleted": `
			run echo theirs >n
			commit --keep
			run echo more >>n
			user rm n
			checkpoint c
			rewind start
			rewind c
			pending n!`,
		"a rewind does not adopt the user's files": `
			run echo theirs >n
			checkpoint c
			user mkdir n; echo mine >n/a
			rewind start
			rewind c
			pending n! n/a!`,
	} {
		for _, backend := range []string{"overlay", "copy"} {
			t.Run(name+"/"+backend, func(t *testing.T) { tell(t, backend, story) })
		}
	}
}

func tell(t *testing.T, backend, story string) {
	ctx, top := context.Background(), testenv.Dir(t)
	t.Setenv("HOME", top)
	t.Setenv("XDG_CONFIG_HOME", top)
	t.Setenv("WOULDBE_NO_JANITOR", "1")
	testenv.Run(t, "sh", "-ec", `cd "$0"; mkdir -p ws/d/e; cd ws; seq 20 >a; seq 100 120 >d/a; seq 200 220 >d/e/b`, top)
	w, err := session.Open(ctx, session.Options{Dir: top + "/ws", State: top + "/state"})
	if err != nil {
		t.Fatal(err)
	}
	s, err := w.Create(ctx, session.CreateOptions{Name: "s", Backend: backend})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for line := range strings.Lines(strings.TrimSpace(story)) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		words := strings.Fields(rest)
		keep := slices.Contains(words, "--keep")
		sel := session.Selection{Paths: slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") })}
		if _, path, ok := strings.Cut(rest, "--hunk="); ok {
			sel.Hunks = []session.Hunk{{Path: path, Number: 1}}
		}
		var choice session.OnConflict
		if _, after, ok := strings.Cut(rest, "--on-conflict="); ok {
			choice = session.OnConflict(strings.Fields(after)[0])
		}
		switch verb {
		case "run":
			var exit session.Exit
			if exit, err = s.Run(ctx, session.Command{Args: []string{"sh", "-ec", rest}, Stderr: os.Stderr}); exit.Status != 0 {
				t.Fatalf("%s: exit status %d", line, exit.Status)
			}
		case "user":
			testenv.Run(t, "sh", "-ec", `cd "$0"; `+rest, w.Dir())
		case "commit":
			_, err = s.Commit(ctx, session.CommitOptions{Selection: sel, Keep: keep, OnConflict: choice})
		case "discard":
			_, err = s.Discard(ctx, session.DiscardOptions{Selection: sel, Keep: keep})
		case "undo":
			_, err = w.Undo(ctx, session.UndoOptions{OnConflict: choice})
		case "checkpoint":
			_, err = s.Checkpoint(ctx, rest)
		case "rewind":
			_, err = s.Rewind(ctx, rest)
		case "refresh":
			_, err = s.Refresh(ctx)
		case "pending":
			if got := listPending(t, s); got != rest {
				t.Fatalf("pending: got %q, want %q", got, rest)
			}
		default:
			t.Fatalf("unknown verb %q", verb)
		}
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
}

func listPending(t *testing.T, s *session.Session) string {
	r, err := s.Review(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, c := range r.WithoutRenames().Changes {
		if paths = append(paths, c.Path); c.Conflict != "" {
			paths[len(paths)-1] += "!"
		}
	}
	return strings.Join(paths, " ")
}
