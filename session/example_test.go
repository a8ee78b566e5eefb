package session_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/session"
)

// exampleWorkspace opens an empty workspace in a home of its own.
func exampleWorkspace() (w *session.Workspace, remove func()) {
	home, err := testenv.MakeDir()
	orDie(err)
	realHome, dir := os.Getenv("HOME"), filepath.Join(home, "project")
	orDie(errors.Join(os.Setenv("HOME", home), os.Setenv("WOULDBE_NO_JANITOR", "1"), os.Mkdir(dir, 0o755)))
	w, err = session.Open(context.Background(), session.Options{Dir: dir, State: filepath.Join(home, "state")})
	orDie(err)
	return w, func() { _, _ = os.Setenv("HOME", realHome), os.RemoveAll(home) }
}

func orDie(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Run a command, commit one of its changes, and undo that.
func Example() {
	ctx := context.Background()
	w, remove := exampleWorkspace()
	defer remove()

	s, err := w.Create(ctx, session.CreateOptions{Name: "job"})
	orDie(err)
	defer s.Close()
	_, err = s.Run(ctx, session.Command{Args: []string{"touch", "wanted", "unwanted"}})
	orDie(err)

	review, err := s.Review(ctx)
	orDie(err)
	var picks []session.Pick
	for _, c := range review.Changes {
		fmt.Println(c.Status, c.Path)
		if c.Path == "wanted" {
			picks = append(picks, session.Pick{Path: c.Path, Fingerprint: c.Fingerprint()})
		}
	}

	result, err := s.Commit(ctx, session.CommitOptions{Selection: session.Picked(picks...)})
	orDie(err)
	fmt.Println("pending:", result.Pending)

	_, err = w.Undo(ctx, session.UndoOptions{ID: result.ID})
	orDie(err)
	_, err = os.Stat(filepath.Join(w.Dir(), "wanted"))
	fmt.Println("undone:", errors.Is(err, os.ErrNotExist))
	// Output:
	// added unwanted
	// added wanted
	// pending: 1
	// undone: true
}

// A conflict is a typed error, and changes nothing.
func ExampleConflictError() {
	ctx := context.Background()
	w, remove := exampleWorkspace()
	defer remove()

	s, err := w.Create(ctx, session.CreateOptions{Name: "job"})
	orDie(err)
	defer s.Close()
	_, err = s.Run(ctx, session.Command{Args: []string{"sh", "-c", "echo theirs >notes"}})
	orDie(err)
	orDie(os.WriteFile(filepath.Join(w.Dir(), "notes"), []byte("mine\n"), 0o644))

	_, err = s.Commit(ctx, session.CommitOptions{})
	if conflict, ok := errors.AsType[*session.ConflictError](err); ok {
		fmt.Println("conflict at", conflict.Conflicts[0].Path)
	}
	result, err := s.Discard(ctx, session.DiscardOptions{})
	orDie(err)
	fmt.Println("ended:", result.Ended)
	// Output:
	// conflict at notes
	// ended: true
}

// Go back to a saved state.
func ExampleSession_Checkpoint() {
	ctx := context.Background()
	w, remove := exampleWorkspace()
	defer remove()

	s, err := w.Create(ctx, session.CreateOptions{Name: "job"})
	orDie(err)
	defer s.Close()
	_, err = s.Run(ctx, session.Command{Args: []string{"touch", "good"}})
	orDie(err)
	_, err = s.Checkpoint(ctx, "safe")
	orDie(err)
	_, err = s.Run(ctx, session.Command{Args: []string{"mv", "good", "bad"}})
	orDie(err)
	_, err = s.Rewind(ctx, "safe")
	orDie(err)

	review, err := s.Review(ctx)
	orDie(err)
	for _, c := range review.Changes {
		fmt.Println(c.Status, c.Path)
	}
	// Output: added good
}

// An empty list of picks commits nothing.
func ExamplePicked() {
	ctx := context.Background()
	w, remove := exampleWorkspace()
	defer remove()

	s, err := w.Create(ctx, session.CreateOptions{Name: "job"})
	orDie(err)
	defer s.Close()
	_, err = s.Run(ctx, session.Command{Args: []string{"touch", "unwanted"}})
	orDie(err)

	var approved []session.Pick
	result, err := s.Commit(ctx, session.CommitOptions{Selection: session.Picked(approved...)})
	orDie(err)
	fmt.Println("committed:", len(result.Changes), "pending:", result.Pending)
	// Output: committed: 0 pending: 1
}

// Use one session for every run of a program.
func ExampleWorkspace_FindOrCreate() {
	ctx := context.Background()
	w, remove := exampleWorkspace()
	defer remove()

	for range 2 {
		s, created, err := w.FindOrCreate(ctx, session.CreateOptions{Name: "nightly"})
		orDie(err)
		fmt.Println(s.Name(), "created:", created)
		orDie(s.Close())
	}
	// Output:
	// nightly created: true
	// nightly created: false
}

// Run four attempts, and commit the smallest change that passes a check.
func ExampleWorkspace_Race() {
	ctx := context.Background()
	w, remove := exampleWorkspace()
	defer remove()

	result, err := w.Race(ctx, session.RaceOptions{
		Attempts:   4,
		Jobs:       2,
		Command:    session.Command{Args: []string{"sh", "-c", "seq $WOULDBE_ATTEMPT >numbers; test $WOULDBE_ATTEMPT != 4"}},
		Check:      session.Command{Args: []string{"grep", "2", "numbers"}},
		CommitBest: true,
	})
	orDie(err)
	for _, attempt := range result.Attempts {
		fmt.Printf("%s: %s, lines: %d\n", attempt.Session, attempt.Outcome(), attempt.Lines)
	}
	fmt.Println("committed", result.Committed.Session)
	// Output:
	// race-2: passed, lines: 2
	// race-3: passed, lines: 3
	// race-1: check failed, lines: 1
	// race-4: exited 1, lines: 4
	// committed race-2
}

// Export a session as a patch for git apply.
func ExampleReview_WritePatch() {
	ctx := context.Background()
	w, remove := exampleWorkspace()
	defer remove()

	s, err := w.Create(ctx, session.CreateOptions{Name: "job"})
	orDie(err)
	defer s.Close()
	_, err = s.Run(ctx, session.Command{Args: []string{"sh", "-c", "echo hello >greeting; mkdir empty"}})
	orDie(err)

	review, err := s.Review(ctx)
	orDie(err)
	result, err := review.WritePatch(ctx, os.Stdout, session.PatchOptions{ReviewAgain: s.Review})
	orDie(err)
	for _, c := range result.Unpatchable {
		fmt.Println("left out:", c.Path)
	}
	// Output:
	// diff --git a/greeting b/greeting
	// new file mode 100644
	// index 0000000..ce01362
	// --- /dev/null
	// +++ b/greeting
	// @@ -0,0 +1 @@
	// +hello
	// left out: empty
}
