// Package tui is the review screen and the line-based prompt of commit -p. It reads and decides
// through the interfaces in this file, and itself writes no files.
//
// Every string that a Session gives is raw and untrusted: this package escapes it. An error may
// carry a hint, which is shown. Methods are called from several goroutines: those that only read
// may overlap with anything, and those that change something run one at a time.
package tui

import (
	"context"
	"io"
	"time"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Options says what Run shows, and where.
type Options struct {
	Workspace Workspace
	// Session is the one to open. If it is empty, the screen opens on the list of sessions.
	Session string
	// Terminal must have In and Out.
	Terminal Terminal
	// Home, unless it is empty, is the directory that paths show as ~.
	Home string
	// NoColor turns colours off, as NO_COLOR in the environment does.
	NoColor bool
}

// Result is what happened in a review, for printing once the screen has closed.
type Result struct {
	// Log has a line for each commit, discard, undo, rewind and fork, safe for a terminal.
	Log []string
	// Feedback is the notes and rejected hunks, to hand back to the agent. It is empty unless the
	// user asked for it or has an undelivered note, and is safe for a terminal.
	Feedback string
}

// A Terminal is the streams of the user's terminal.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
}

// A Workspace has sessions.
type Workspace interface {
	Sessions(ctx context.Context) ([]SessionInfo, error)
	// Open should be quick, and leave the work to List.
	Open(ctx context.Context, name string) (Session, error)
}

// SessionInfo is a row of the list of sessions.
type SessionInfo struct {
	Name, Command string
	Running       bool
	Created       time.Time
	// Changes is negative if it is not known.
	Changes int
}

// A Session is everything that the screen can see and do.
type Session interface {
	Reader
	Decider
	Runner
	Timeline
	Network
	// LoadState returns what SaveState was last given, or nil.
	LoadState() ([]byte, error)
	// SaveState keeps picks, viewed marks and notes. It is not called once the session has ended.
	SaveState(state []byte) error
}

// A Reader gives changes and their contents.
type Reader interface {
	// List may take seconds. It is called again after each action, and regularly while the session
	// runs. The screen keeps the result, which must not change afterwards.
	List(ctx context.Context) (Listing, error)
	// Content is called for changes from List that have a regular file on either side. If the change
	// no longer has c's fingerprint, it returns an error.
	Content(ctx context.Context, c Change) (Content, error)
}

// A Listing is what a full commit would do now.
type Listing struct {
	Name, Command string
	Running       bool
	// Changes are sorted by section and then by path. No two have the same path.
	Changes []Change
	// Pushes are held, and no commit sends them.
	Pushes []Push
}

// Section is a group of changes. They are shown in this order.
type Section uint8

// The sections.
const (
	SectionConflict Section = iota
	SectionFlagged
	SectionDeleted
	SectionEdit
	SectionRepository
	SectionOutside
	SectionScratch
)

// Status is what happened to a path. Its value is the letter that git gives it.
type Status byte

// The statuses.
const (
	Added       Status = 'A'
	Modified    Status = 'M'
	Deleted     Status = 'D'
	Renamed     Status = 'R'
	TypeChanged Status = 'T'
)

// A Change is one row of a listing.
type Change struct {
	// Path is relative to the workspace, or absolute outside it, with no trailing slash.
	Path string
	// OldPath is set for a rename.
	OldPath       string
	Status        Status
	Section       Section
	Before, After Version
	// Conflict is why the change cannot be committed as it is, if it cannot.
	Conflict string
	// Flags are reasons for care.
	Flags []string
	// Outside marks a change that a WorkspaceCommitter discards.
	Outside bool
	// Fold is a directory above Path, written as Path is, whose changes are noise and start as one line.
	Fold string
	// MovedFrom and MovedTo are set if this rename is part of the move of a directory.
	MovedFrom, MovedTo string
	// Edited marks a rename that also changes the file, and Generated a file that a program has written.
	Edited, Generated bool
	// Fingerprint changes whenever Before, After or either's content does.
	Fingerprint string
	// Summary stands in for a diff, as for a repository's commits. Such a change is picked whole.
	Summary []string
	// HasCommits marks a repository whose commits a CommitReader can list.
	HasCommits bool
	// Destination is a sentence that says where a repository's commits go. The commit dialog shows it.
	Destination string
	// Rebase means that they go there by a rebase. It comes back in the change's Pick.
	Rebase bool
}

// A Version is one side of a change. The zero Version is absent.
type Version struct {
	Kind tree.Kind
	// Perm is the low 12 mode bits.
	Perm   uint32
	Size   int64
	Target string // of a symlink
}

// Content is the bytes of a change.
type Content struct {
	// Before and After are empty for a side that is not a regular file. For a conflict, they are the
	// user's version and the session's.
	Before, After []byte
	// Binary is set instead if either side is not text, or is larger than diff.MaxText.
	Binary bool
	// Mergeable marks a conflict between two edits of one text, which is Base.
	Mergeable bool
	Base      []byte
}

// A Pick is a change, or part of one, as it was shown.
type Pick struct {
	Path, Fingerprint string
	// Part is nil if all of the change is picked.
	Part *Part
	// Rebase is that of the change.
	Rebase bool
}

// A Part is some of the changed lines of a text file. It leaves a change of mode pending. For a
// renamed file, a commit makes the rename too, and a discard leaves it.
type Part struct {
	// Chosen is Before with the picked lines changed: what a commit writes to the real file.
	Chosen []byte
	// Remaining is After without them: what a discard leaves in the session.
	Remaining []byte
}

// Progress is told how far long work has come. It may be called from any goroutine, and often.
type Progress func(done, total int)

// Outcome is the result of a commit or a discard.
type Outcome struct {
	// Ended means that nothing is pending and the session is gone. Only Undo is called on it then,
	// which brings it back.
	Ended bool
}

// Side is one party to a conflict.
type Side uint8

// The sides of a conflict.
const (
	Mine Side = iota + 1
	Theirs
)

// A Decider changes things. Each method changes nothing if a fingerprint is no longer current.
type Decider interface {
	Commit(ctx context.Context, picks []Pick, progress Progress) (Outcome, error)
	Discard(ctx context.Context, picks []Pick, progress Progress) (Outcome, error)
	// Undo reverses the session's latest commit or discard.
	Undo(ctx context.Context) error
	// Resolve settles a text conflict: content becomes the session's version, based on the user's.
	Resolve(ctx context.Context, path, fingerprint string, content []byte) error
	// Take settles any conflict. Mine drops the session's change; Theirs makes it a plain change
	// that will replace the user's version.
	Take(ctx context.Context, path, fingerprint string, side Side) error
}

// An UnpickedFinder is a Session whose git commits may hold changes that are left unpicked. The commit
// dialog names those.
type UnpickedFinder interface {
	// Unpicked returns the paths that would stay pending after a commit of picks, although git commits among
	// the picks hold their changes. It changes nothing.
	Unpicked(ctx context.Context, picks []Pick) []string
}

// A TextEditor is the user's editor.
type TextEditor interface {
	// EditText opens text in it, in a scratch file named after path, and returns the result.
	EditText(ctx context.Context, t Terminal, path string, text []byte) ([]byte, error)
}

// A Runner runs programs. The screen releases the terminal around each call.
type Runner interface {
	TextEditor
	// Edit opens the session's copy of path in the user's editor.
	Edit(ctx context.Context, t Terminal, path string) error
	Shell(ctx context.Context, t Terminal) error
	// Check runs a shell command on what the workspace would be after a commit of picks. It returns
	// an error if the command fails.
	Check(ctx context.Context, t Terminal, picks []Pick, command string) error
}

// A Checkpoint is a saved state of a session.
type Checkpoint struct {
	Name, Label string
	Time        time.Time
	// Changes counts what changed since the checkpoint before. It is negative if it is not known.
	Changes int
}

// A Timeline is a session's past.
type Timeline interface {
	// Checkpoints come oldest first.
	Checkpoints(ctx context.Context) ([]Checkpoint, error)
	// Step gives what changed between the checkpoint before the named one and it.
	Step(ctx context.Context, checkpoint string) (Reader, error)
	Rewind(ctx context.Context, checkpoint string) error
	// Fork makes the session name from a checkpoint or, if that is empty, from the present.
	Fork(ctx context.Context, checkpoint, name string) error
}

// A CommitReader is a Session that can show git commits. A Session need not be one.
type CommitReader interface {
	// Commits lists the new commits of the repository at a Change's path or, for "", of all repositories. The
	// Readers of an earlier call are no longer used afterwards.
	Commits(ctx context.Context, repository string) (Commits, error)
}

// Commits are git commits to step through.
type Commits struct {
	// List is in the order to read, oldest first.
	List []Commit
	// Folded counts the earlier commits that List leaves out.
	Folded int
}

// A Commit is a git commit, put into words.
type Commit struct {
	ID, Refs, Author, Date string
	// Remarks are shown above the message, as for a merge.
	Remarks []string
	// Message has an element for each line.
	Message []string
	// Flagged means that one of its changes has a flag.
	Flagged bool
	Reader  Reader
}

// Activity is what a session's commands did besides changing files.
type Activity struct {
	Hosts []Host
	// Calls have a line for each use of a tool by an agent, and Stopped for each program that a rule stopped.
	Calls, Stopped []string
	// Programs and Files are recorded only in a traced run.
	Programs, Files []string
}

// A Host is a network destination, as HOST or HOST:PORT, with counts of requests.
type Host struct {
	Name             string
	Reached, Refused int
}

// Network is a session's record of activity, and its questions.
type Network interface {
	Activity(ctx context.Context) (Activity, error)
	// Asking returns the hosts whose requests wait for an answer, oldest first. It is called a few
	// times a second while the session runs.
	Asking(ctx context.Context) ([]string, error)
	// Answer allows or denies a host, whether or not a request is waiting.
	Answer(ctx context.Context, host string, allow bool) error
}
