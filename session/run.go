package session

import (
	"context"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/runner"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
)

// A Command is a program to run in a session.
type Command struct {
	// Args is the program and its arguments. No shell is involved.
	Args []string
	// Env is the environment. If it is nil, that of this process.
	Env []string
	// Dir is where it starts. If it is empty, the current directory if that is in the workspace, or
	// else the workspace.
	Dir string
	// The streams are the null device where they are nil.
	Stdin, Stdout, Stderr *os.File
	// InheritFiles passes on the other descriptors that this process inherited.
	InheritFiles bool
	Policy       Policy
	// Started is called once the command runs, unless it joins a run. It must be quick, and may be nil.
	Started func()
	// Inside answers requests that programs in the session make with Ask. It may be nil, and then an agent gets
	// no hooks.
	Inside func(ctx context.Context, r Request) (status int)

	// detached is set by a Holder.
	detached bool
	// forEditor is set by Editing.
	forEditor bool
}

// Exit is how a run ended.
type Exit struct {
	// Status is the command's own: 128+N for signal N, 126 if it could not be executed, and 127 if
	// it was not found.
	Status int
	// Joined means that the session was running already, and may be still.
	Joined bool
	// Ended means that the session had no name and no changes, and is gone.
	Ended bool
	// Stopped means that Workspace.Stop ended the run, so that its work may be half done whatever its status is.
	Stopped bool
}

// AnticipateRun makes the next Run start sooner, by starting a helper while the workspace and the session are opened.
// Call it only if a Run follows at once: that run does not see what is mounted in between.
func AnticipateRun() { sandbox.StartSpare() }

// Run runs a command in the session, joining it if it is running, and waits for the command and
// all that it started. An error means that wouldbe failed, not the command.
func (s *Session) Run(ctx context.Context, cmd Command) (Exit, error) {
	if len(cmd.Args) == 0 {
		return Exit{}, hint.New("there is no command to run", "name one, as in `wouldbe run -- make`")
	}
	toRun := runner.Command{
		Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
		InheritFiles: cmd.InheritFiles, Rules: cmd.Policy.rules(), Started: cmd.Started, Detached: cmd.detached, ForEditor: cmd.forEditor,
		ServeInside: serveInside(cmd.Inside, &turnKeeper{session: s}), ServesOnlyGit: cmd.Inside == nil,
	}
	exit, err := runner.Run(ctx, s.handle, toRun)
	return Exit(exit), err
}
