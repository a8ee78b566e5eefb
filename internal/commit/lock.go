package commit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// takeLocks takes each lock for the job in dir. It waits up to a second for other programs' locks.
func takeLocks(ctx context.Context, locks []tree.Path, dir tree.Path) error {
	deadline := time.Now().Add(time.Second)
	for _, lock := range locks {
		err := takeLock(dir, lock)
		for errors.Is(err, fs.ErrExist) && time.Now().Before(deadline) && ctx.Err() == nil {
			time.Sleep(20 * time.Millisecond)
			err = takeLock(dir, lock)
		}
		if errors.Is(err, fs.ErrExist) {
			return &RaceError{lock, "exists: another program is at work there, or crashed and left it"}
		} else if err != nil && !tree.Missing(err) {
			return err
		}
	}
	return nil
}

// takeLock makes the lock a symlink to the job's directory: that excludes whoever creates the file
// with O_EXCL, and tells Recover, in one atomic step, that the lock is ours.
func takeLock(dir, lock tree.Path) error {
	err := os.Symlink(string(dir), string(lock))
	if errors.Is(err, unix.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		return takeLockAsFile(dir, lock)
	}
	return err
}

// takeLockAsFile is for filesystems without symlinks. The lock is a file that holds the path of the
// job's directory. Creating and filling it are two steps, so for that time a note in the job's
// directory says that an empty lock is ours too.
func takeLockAsFile(dir, lock tree.Path) error {
	if _, err := os.Lstat(string(lock)); err == nil {
		return fs.ErrExist
	}
	note := string(lockingNote(dir))
	if err := os.Symlink(string(lock), note); err != nil {
		return err
	}
	if err := store.Sync(string(dir)); err != nil {
		return err
	}
	file, err := os.OpenFile(string(lock), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return errors.Join(err, os.Remove(note))
	}
	fault.Point("locking")
	_, err = file.WriteString(string(dir))
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Remove(note)
}

func lockingNote(dir tree.Path) tree.Path { return dir.Join("locking") }

// holdsLock reports whether the job in dir made the lock.
func holdsLock(dir, lock tree.Path) bool {
	found, err := tree.Live().Stat(lock)
	switch {
	case err != nil:
		return false
	case found.Kind != tree.File:
		return found.Target == string(dir)
	case found.Size == 0:
		// An empty lock that was made well after the note belongs to a program that came later.
		const slack = 10 * time.Second
		note, err := tree.Live().Stat(lockingNote(dir))
		return err == nil && note.Target == string(lock) && time.Duration(found.Mtime-note.Mtime) < slack
	case found.Size != int64(len(dir)):
		return false
	}
	owner, err := found.Bytes()
	return err == nil && string(owner) == string(dir)
}
