package state

import (
	"strconv"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A WorkspaceDir is one workspace's part of the state directory.
type WorkspaceDir struct{ tree.Path }

// Key returns the directory's name, by which state kept elsewhere refers to the workspace.
func (d WorkspaceDir) Key() string { return d.Base() }

// RootLink names the link to the workspace itself.
func (d WorkspaceDir) RootLink() tree.Path { return d.Join("workspace") }

// identityLink names the link that says which directory the workspace is, whatever its path.
func (d WorkspaceDir) identityLink() tree.Path { return d.Join("identity") }

// LockFile names the lock that admits one commit, discard or undo at a time.
func (d WorkspaceDir) LockFile() tree.Path { return d.Join("lock") }

// JanitorQueueLock names the lock that is held by the one janitor which waits for its turn.
func (d WorkspaceDir) JanitorQueueLock() tree.Path { return d.Join("next-janitor") }

// MoveJournal names the file that exists while the state is following the workspace to a new path.
func (d WorkspaceDir) MoveJournal() tree.Path { return d.Join("move") }

// ForeignFlagFile names the file that exists once the workspace is known to have files of another owner or group.
func (d WorkspaceDir) ForeignFlagFile() tree.Path { return d.Join("foreign") }

// NamesDir names the directory that has a link for each session that has not ended.
func (d WorkspaceDir) NamesDir() tree.Path { return d.Join("names") }

// NameLink names the link from a session's name to its ID.
func (d WorkspaceDir) NameLink(name string) tree.Path { return d.NamesDir().Join(name) }

// SessionsDir names the directory that holds every session's own, ended or not.
func (d WorkspaceDir) SessionsDir() tree.Path { return d.Join("sessions") }

// Session returns the directory of the session with an ID.
func (d WorkspaceDir) Session(id string) SessionDir { return SessionDir{d.SessionsDir().Join(id)} }

// RemovedPrefix starts the name that a session's directory has while it is being removed.
const RemovedPrefix = "removed-"

// RemovedSession names the directory of the session with an ID while it is being removed.
func (d WorkspaceDir) RemovedSession(id string) tree.Path { return d.Join(RemovedPrefix + id) }

// LogDir names the directory that holds the commits, discards and undos.
func (d WorkspaceDir) LogDir() tree.Path { return d.Join("log") }

// LogEntry returns the directory of the log's entry with a number.
func (d WorkspaceDir) LogEntry(number string) LogEntryDir {
	return LogEntryDir{d.LogDir().Join(number)}
}

// CollectedMark names the link that holds the highest ID of a log entry that has been removed.
func (d WorkspaceDir) CollectedMark() tree.Path { return d.Join("collected") }

// A LogEntryDir holds one commit, discard or undo.
type LogEntryDir struct{ tree.Path }

// ReceiptFile names the file that exists once the entry has landed.
func (d LogEntryDir) ReceiptFile() tree.Path { return d.Join("receipt") }

// UndoneMark names the link that holds the number of the entry that reversed this one.
func (d LogEntryDir) UndoneMark() tree.Path { return d.Join("undone") }

// ForkedLandingFile names the file that lists what the entry has landed of the edits that forks share.
func (d LogEntryDir) ForkedLandingFile() tree.Path { return d.Join("forked") }

// A SessionDir holds one session's state, apart from its layers or snapshots.
type SessionDir struct{ tree.Path }

// ID returns the directory's name, which stays the same for the session's life.
func (d SessionDir) ID() string { return d.Base() }

// MetaFile names the file with the session's back end, policy and last run.
func (d SessionDir) MetaFile() tree.Path { return d.Join("session") }

// LockFile names the lock under which the session is read or changed.
func (d SessionDir) LockFile() tree.Path { return d.Join("lock") }

// RunLock names the lock that is held for as long as any process of a run lives.
func (d SessionDir) RunLock() tree.Path { return d.Join("running") }

// WaitingFile names the file that says why a running agent is waiting for the user.
func (d SessionDir) WaitingFile() tree.Path { return d.Join("waiting") }

// PortsFile names the file in which a run lists the ports that it has published.
func (d SessionDir) PortsFile() tree.Path { return d.Join("ports") }

// ToldFile names the file that holds what the user's notify program was last told of the session.
func (d SessionDir) ToldFile() tree.Path { return d.Join("told") }

// ControlSocket names the socket of the running command's supervisor.
func (d SessionDir) ControlSocket() tree.Path { return d.Join("control") }

// EndedMark names the link that exists while the session is being made, and once it has ended.
func (d SessionDir) EndedMark() tree.Path { return d.Join("ended") }

// LoggedMark names the file that holds the ID of the session's newest log entry, if it has any.
func (d SessionDir) LoggedMark() tree.Path { return d.Join("logged") }

// BrokenMark names the link that holds the time at which a damaged session was discarded.
func (d SessionDir) BrokenMark() tree.Path { return d.Join("broken") }

// AmendmentsFile names the file that exists while a change to the session is unfinished.
func (d SessionDir) AmendmentsFile() tree.Path { return d.Join("amendments") }

// BlobsDir names the store for the contents of bases and of log entries.
func (d SessionDir) BlobsDir() tree.Path { return d.Join("blobs") }

// CheckpointsDir names the directory of the checkpoints' lists of files.
func (d SessionDir) CheckpointsDir() tree.Path { return d.Join("checkpoints") }

// SavedDir names the store for the contents of checkpoints.
func (d SessionDir) SavedDir() tree.Path { return d.Join("saved") }

// RunDir names the directory for what is seen of the real workspace during a run.
func (d SessionDir) RunDir(run int) tree.Path { return d.Join("run-" + strconv.Itoa(run)) }

// NeighboursFile names the file that lists the real names beside the files that the session has edited.
func (d SessionDir) NeighboursFile() tree.Path { return d.Join("neighbours") }

// RejectionsFile names the file that lists what the user has discarded of the session's files.
func (d SessionDir) RejectionsFile() tree.Path { return d.Join("rejections") }

// ForkedEditsFile names the file that lists the edits which the session shares with a fork.
func (d SessionDir) ForkedEditsFile() tree.Path { return d.Join("forked") }

// ActivityFile names the log of the hosts, files and programs that the session's commands used.
func (d SessionDir) ActivityFile() tree.Path { return d.Join("activity") }

// CallsFile names the log of the tools that the session's agent called.
func (d SessionDir) CallsFile() tree.Path { return d.Join("calls") }

// StoppedProgramsFile names the log of the programs that a rule has stopped.
func (d SessionDir) StoppedProgramsFile() tree.Path { return d.Join("stopped-programs") }

// OutboxFile names the file with the held pushes.
func (d SessionDir) OutboxFile() tree.Path { return d.Join("outbox") }

// FetchDir names the directory for objects on their way from a remote into the session.
func (d SessionDir) FetchDir() tree.Path { return d.Join("fetching") }

// ProxyFile names the file in which a running proxy says what it is waiting for.
func (d SessionDir) ProxyFile() tree.Path { return d.Join("proxy") }

// ConversationLink names the link that holds the ID of the agent's conversation.
func (d SessionDir) ConversationLink() tree.Path { return d.Join("conversation") }

// QuestionsDir names the directory that holds what a run is asking the user, and the answers.
func (d SessionDir) QuestionsDir() tree.Path { return d.Join("questions") }

// AnswersFile names the file with the answers that hold for the whole session.
func (d SessionDir) AnswersFile() tree.Path { return d.Join("answers") }

// ListingFile holds the entries of the directories in which a stopped session has edited real files.
func (d SessionDir) ListingFile() tree.Path { return d.Join("listing") }

// UnopenedLink leads, during a run, to the kernel's list of the session's directories in which nothing has been opened.
func (d SessionDir) UnopenedLink() tree.Path { return d.Join("unopened") }

// OutlineFile holds the prints of the directories that the session has made.
func (d SessionDir) OutlineFile() tree.Path { return d.Join("outline") }

// SSHHostFile names the entry for OpenSSH that leads to the session.
func (d SessionDir) SSHHostFile() tree.Path { return d.Join("ssh-host") }

// EditorsDir names the directory in which editors keep their servers, for all sessions.
func (d Dir) EditorsDir() tree.Path { return d.Path.Join("editors") }

// NotesFile names the file for a reviewer's own state.
func (d SessionDir) NotesFile() tree.Path { return d.Join("notes") }

// FeedbackFile names the file with the user's notes, and with what the agent has yet to be told.
func (d SessionDir) FeedbackFile() tree.Path { return d.Join("feedback") }

// OutputFile names the file for a command's output, where the caller keeps that.
func (d SessionDir) OutputFile() tree.Path { return d.Join("output") }

// SharedFilesLedger names the record of the logins that the session shares with the real home.
func (d SessionDir) SharedFilesLedger() tree.Path { return d.Join("shared") }

// PrivateDir names the directory that stands in for caches and /tmp where there are no overlays.
func (d SessionDir) PrivateDir() tree.Path { return d.Join("private") }

// PnpmStoreDir names the directory that is mounted on pnpm's store where there are no overlays.
func (d SessionDir) PnpmStoreDir() tree.Path { return d.Join("pnpm-store") }

// VMDisk names the image that holds a virtual machine's changes to the system. The number is its layout's version.
func (d SessionDir) VMDisk() tree.Path { return d.Join("vm-disk-1") }

// VMCacheDir names the directory that keeps what virtual machines boot from. It can be removed at any time.
func (d Dir) VMCacheDir() tree.Path { return d.Path.Join("vm") }

// PendingDir names the directory that has a link for each workspace with an unfinished log entry.
func (d Dir) PendingDir() tree.Path { return d.Path.Join("pending") }

// CollectLock names the lock that admits one collector at a time. Its mtime is that of the last sweep.
func (d Dir) CollectLock() tree.Path { return d.Path.Join("gc") }

// NotifyFailureFile names the file that says how the user's notify program last failed.
func (d Dir) NotifyFailureFile() tree.Path { return d.Path.Join("notify-failure") }

// WorkspaceByKey returns the part of the state directory that has a key.
func (d Dir) WorkspaceByKey(key string) WorkspaceDir {
	return WorkspaceDir{d.Path.Join("workspaces/" + key)}
}
