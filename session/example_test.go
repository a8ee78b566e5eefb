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
	for _, c := range review.Changes {
		fmt.Println(c.Status, c.Path)
	}

	result, err := s.Commit(ctx, session.CommitOptions{Selection: session.Selection{Paths: []string{"wanted"}}})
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
