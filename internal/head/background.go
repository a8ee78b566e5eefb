package head

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A BackgroundRecord describes a run in the background. Its field names are stored.
type BackgroundRecord struct {
	// SessionID and RunBegan say which run it is.
	SessionID string
	RunBegan  time.Time
	// Finished is false, and the fields below are empty, while the holder lives and after it was killed.
	Finished bool
	Status   int
	// SessionEnded means that the run left no session: it was committed or discarded, or had changed nothing.
	SessionEnded bool
	// Output is the terminal's scrollback and last screen. Messages are wouldbe's own.
	Output, Messages string
}

var backgroundFormat = store.Format[BackgroundRecord]{Name: "background", Version: 1}

const (
	// recordKeptFor is how long a record outlives a session that ended with its run.
	recordKeptFor = 24 * time.Hour
	// nameKeptFor is how long such a session's name is not made up for another, so that `await` finds the right run.
	nameKeptFor = time.Hour
)

// Store replaces the record. If that fails, as on a full disk, it leaves none, and the RunRecord gives the status.
func (r BackgroundRecord) Store(dir state.BackgroundDir) {
	if backgroundFormat.Write(string(dir.RecordFile()), r) != nil {
		_ = disk.RemoveIfThere(dir.RecordFile())
	}
}

// ReadBackgroundRecord returns the zero record if there is none that can be read.
func ReadBackgroundRecord(dir state.BackgroundDir) BackgroundRecord {
	record, err := backgroundFormat.Read(string(dir.RecordFile()))
	if err != nil {
		return BackgroundRecord{}
	}
	return record
}

// ErrRunningAlready returns the error for starting a run in the background of a session that is running.
func ErrRunningAlready(h *Handle) error {
	return hint.New(h.Name+" is running already, and -d needs a session that is not", "leave out -d to join it, or name another session")
}

// LockAsHolder takes the lock of the session's BackgroundDir. It waits for an earlier holder whose run has ended.
func LockAsHolder(ctx context.Context, h *Handle) (*os.File, error) {
	dir := h.Workspace.Dir.Background(h.Name)
	for !h.IsRunning() {
		if err := os.MkdirAll(string(dir.Path), 0o700); err != nil {
			return nil, err
		}
		if lock, err := store.TryLock(string(dir.HolderLock())); lock != nil || err != nil {
			return lock, err
		}
		if !clock.Sleep(ctx, 10*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
	}
	return nil, ErrRunningAlready(h)
}

// HasHolder reports whether a run in the background is starting, running, or dealing with its changes.
func HasHolder(dir state.BackgroundDir) bool {
	lock, err := os.Open(string(dir.HolderLock()))
	if err != nil {
		return false
	}
	defer lock.Close()
	return isLockedByRun(lock)
}

// recordTime returns when a record was last written, or the zero time.
func recordTime(dir state.BackgroundDir) time.Time {
	info, err := os.Stat(string(dir.RecordFile()))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// isKeptForAwait reports whether a session of this name has lately ended with a run in the background, or is doing so.
func isKeptForAwait(dir state.BackgroundDir) bool {
	if HasHolder(dir) {
		return true
	}
	return time.Since(recordTime(dir)) < nameKeptFor && ReadBackgroundRecord(dir).SessionEnded
}

// LatestBackgroundName returns the session name of the workspace's latest run in the background, or "".
func LatestBackgroundName(w *state.Workspace) (latest string) {
	names, _ := tree.Live().List(w.Dir.BackgroundsDir())
	var latestTime time.Time
	for _, name := range names {
		if written := recordTime(w.Dir.Background(name)); written.After(latestTime) {
			latest, latestTime = name, written
		}
	}
	return latest
}

// ExpireBackgroundRecords removes the records whose sessions are gone. That of a session which ended with its run
// stays for recordKeptFor.
func ExpireBackgroundRecords(w *state.Workspace) error {
	names, err := tree.Live().List(w.Dir.BackgroundsDir())
	for _, name := range names {
		dir := w.Dir.Background(name)
		if disk.Exists(w.Dir.NameLink(name)) {
			continue
		}
		lock, _ := store.TryLock(string(dir.HolderLock()))
		if lock == nil {
			continue
		}
		if time.Since(recordTime(dir)) > recordKeptFor || !ReadBackgroundRecord(dir).SessionEnded {
			err = errors.Join(err, tree.RemoveAll(dir.Path))
		}
		lock.Close()
	}
	return err
}
