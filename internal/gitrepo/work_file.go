package gitrepo

import (
	"bytes"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A WorkFile is a file that the session has changed.
type WorkFile struct {
	// Base is the real version that the session built on, unless Unknown is set. Live is the real version now.
	Base, Live tree.Node
	Unknown    bool
	// Shown returns the real versions that the session was shown before it wrote the file.
	Shown func() []tree.Node
}

// mayBeOutdated reports whether the user may have changed the file since the session built on it.
func (f WorkFile) mayBeOutdated() bool { return f.Unknown || !f.Base.Unmodified(f.Live.Entry) }

// workFile describes a path, relative to the work tree. It returns false unless the session has changed that file.
func (u *usersWorktree) workFile(path string) (WorkFile, bool) {
	if u.checkout.Top == "" {
		return WorkFile{}, false
	}
	return u.File(u.checkout.Top.Join(path))
}

// predatesSession reports whether the base of a file is a version from before the session began.
func (u *usersWorktree) predatesSession(file WorkFile) bool {
	return file.Base.Ctime != 0 && file.Base.Ctime < u.Began.UnixNano()
}

// hasBase reports whether the session has changed or removed a real file.
func (u *usersWorktree) hasBase(path string) bool {
	file, changed := u.workFile(path)
	return changed && (file.Unknown || file.Base.Exists())
}

// baseHasEdits reports whether the session has built a file on a version with the edits from before to after.
func (u *usersWorktree) baseHasEdits(path string, before, after []byte) bool {
	file, written := u.workFile(path)
	if !written || file.Unknown || !file.Base.Exists() {
		return false
	}
	base, known := asCommitted(file.Base, after)
	return known && revert.Keeps(before, after, base)
}

func (u *usersWorktree) isGoneFromRealFiles(path string) bool {
	if u.checkout.Top == "" {
		return false
	}
	n, err := u.Live.Stat(u.checkout.Top.Join(path))
	return err == nil && !n.Exists()
}

// isRealFile reports whether git would store the user's file at path as content.
func (u *usersWorktree) isRealFile(path string, content []byte) bool {
	if u.checkout.Top == "" {
		return false
	}
	n, err := u.Live.Stat(u.checkout.Top.Join(path))
	real, known := asCommitted(n, content)
	return err == nil && known && bytes.Equal(real, content)
}

// realName returns the name under which the real files have the file of a change. That is its new one, once the
// session's rename has landed.
func (u *usersWorktree) realName(path string, c fileChange) string {
	if c.movedTo != "" && !u.hasBase(path) {
		return c.movedTo
	}
	return path
}

// ownChanges compares a commit of the session's with an earlier one. Where the session has renamed a file, the
// old path gets the version at the new one, since a file is as stale under either name.
func (u *usersWorktree) ownChanges(from, to oid) map[string]fileChange {
	changes := u.objects.changesBetween(from, to)
	renames := sync.OnceValue(func() map[string]fileChange { return u.objects.changesBetween(from, to, "-M") })
	for path, c := range changes {
		if !c.before.regular() || c.after != (fileVersion{}) {
			continue
		}
		if u.hasBase(path) || u.isGoneFromRealFiles(path) {
			changes[path] = renames()[path]
		}
	}
	return changes
}

// committedFromFiles returns the commits that `git commit` has made in the session's work tree since the session began.
func (u *usersWorktree) committedFromFiles() map[oid]bool {
	commits := map[oid]bool{}
	for _, line := range u.head.lines(u.worktree + "logs/HEAD") {
		if _, commit := u.format.parseLogEntry(line); logTime(line) >= u.Began.Unix() && logsCommit(line) {
			commits[commit] = true
		}
	}
	return commits
}
