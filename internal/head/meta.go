package head

import (
	"os"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Metadata is the content of a session's own state file. Its field names are stored. Copies share their slices, so
// replace a slice, and never change it in place.
type Metadata struct {
	Name string
	// Unnamed means that the name was made up, so that the session ends with a run that changes nothing.
	Unnamed bool
	Created int64
	// Command is the latest that started a run. FirstCommand is the first, and FirstDir is where that one started, as
	// a user is shown a path. An older session has only Command.
	Command, FirstCommand []string
	FirstDir              string
	Home                  tree.Path
	// Areas starts with the area that serves the workspace. A second one, if any, serves the rest of the machine.
	Areas []AreaMeta
	// Auto means that the back end was not asked for by name.
	Auto bool
	// Frozen means that the session was asked to keep the workspace and its repository as they were.
	Frozen bool
	// From is the revision that the session started at, as the user named it, or "" if it started from the
	// user's own files. The Start of its own checkout is then that revision's position, and not the user's.
	From string
	// SwitchNoted means that the user's switching branch has reached the session. DueNotice says so, until it is shown.
	SwitchNoted bool
	DueNotice   string
	// Imported means that its changes came from another machine.
	Imported  bool
	Isolation Isolation
	Policy    policy.Policy

	// Ancestors is empty unless the session is a fork.
	Ancestors []Ancestor
	// UnrecordedFork is the time of a fork, to or from this session, whose edits have yet to be recorded, or 0.
	UnrecordedFork int64

	// Runs counts the runs begun, and Start is when the last one began, by clock.Now.
	Runs  int
	Start int64
	// FirstStart is the Start of the first run. A real file that has changed since then holds the user's work.
	FirstStart int64
	// Checkouts lists the work trees whose HEAD the session follows.
	Checkouts gitrepo.Checkouts
	// StartPosition and Followed are only read. An older session has them in place of Checkouts, for the
	// workspace's own repository.
	StartPosition, Followed gitrepo.Position
	// Unsettled means that a run has begun, and FinishRun has not yet stored its last bases.
	Unsettled bool
	// LedgerSize is the length of the log of bases when it was last complete. A shorter log is damaged.
	LedgerSize int64
	// Due describes a checkpoint of the head that is yet to be stored. See StoreDueCheckpoint.
	Due *checkpoint.Checkpoint

	// Turn is the latest turn. It is zero if the latest run was started for an editor.
	Turn checkpoint.Turn
	// Reviewed is when the user last closed a review, or zero.
	Reviewed time.Time
	// HasEditor means that the user's editor has run in the session, so that its own files are never changes.
	// Those of NotEditors are, because a command had written there first.
	HasEditor  bool
	NotEditors []tree.Path

	// Boot identifies the boot during which the head was last written. It is cleared once the head is on disk.
	Boot string
	// Writes counts the times that the head was opened for writing.
	Writes int
	// Suspect means that some writes may have been lost with an earlier boot.
	Suspect bool
}

// AreaMeta is what is stored of an area: Root is the real place that it covers, and Dir holds its data.
type AreaMeta struct {
	Backend   snapshot.Name
	Root, Dir tree.Path
	// Frozen marks an overlay that package frozen has made.
	Frozen bool
}

var metaFormat = store.Format[Metadata]{Name: "session", Version: 1}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return "boot " + strings.TrimSpace(string(id)) + fault.Boot()
}

// Unsynced reports whether the machine may have gone down before the session was on disk.
func (m Metadata) Unsynced() bool { return m.Suspect || m.Boot != "" && m.Boot != bootID() }

// Label returns the command by which the session is known, which later runs do not replace.
func (m Metadata) Label() []string {
	if len(m.FirstCommand) > 0 {
		return m.FirstCommand
	}
	return m.Command
}

// willWrite notes that the head is about to get writes that nothing syncs until the janitor does.
func (m *Metadata) willWrite() {
	m.Suspect, m.Boot = m.Unsynced(), bootID()
	m.Writes++
}

func (h *Head) saveMeta() error { return h.cache.meta.Write(h.meta) }

// SaveMetaDurably stores the metadata, and waits until it is on disk.
func (h *Head) SaveMetaDurably() error { return h.cache.meta.WriteDurably(h.meta) }

// Isolation is how much of the machine a session can be given. Its values are stored.
type Isolation uint8

const (
	// WithOverlays has namespaces and overlays.
	WithOverlays Isolation = iota
	// BindOnly has namespaces and no overlay: the workspace's copy is bound over it, and home is read-only.
	BindOnly
	// LandlockOnly has neither: the command runs in the copy's own directory, under Landlock.
	LandlockOnly
)

// Meta returns a copy of the session's metadata.
func (h *Head) Meta() Metadata { return h.meta }

// SetPolicy replaces the policy. It is stored when the metadata is next saved.
func (h *Head) SetPolicy(p policy.Policy) {
	h.meta.Policy = p
	h.Places = NewPlaces(h.Workspace, &h.meta)
}

// RestoreMeta puts back the metadata from before a run that did not start.
func (h *Head) RestoreMeta(before Metadata) error {
	h.meta = before
	return h.SaveMetaDurably()
}

// AnnounceWrite stores that the head is about to get writes which nothing syncs until the janitor does.
func (h *Head) AnnounceWrite() error {
	h.meta.willWrite()
	return h.SaveMetaDurably()
}
