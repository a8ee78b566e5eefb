package base

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// The session's view of a directory is watched only once the user has saved there, so a read just after that save goes
// unseen. This file finds the writes that may come from such a read. Each is judged at once, since the next one hides it.

// maxWriteBackDelay is how soon after a directory is first watched a write may still come from a read that was missed.
// A longer one would make conflicts of more formatters that write back, unchanged, what they read before the save.
const maxWriteBackDelay = saveDelay

// noteUnwatchedWrites marks the round's saves that the session has written over before dirs, just now, were watched.
func (s *watcher) noteUnwatchedWrites(r *round, dirs []tree.Path) {
	for _, dir := range dirs {
		for _, name := range s.OwnNames(dir) {
			p := dir.Join(name)
			if _, isSaved := r.saved[p]; !isSaved {
				continue
			}
			saved, _ := tree.Live().Stat(p) // A save that cannot be looked at is not logged either.
			if saved.Exists() && s.sessionsFileIs(p, func(own tree.Node) bool { return own.Ctime >= saved.Ctime }) {
				r.saved[p] = maybeRead
			}
		}
	}
}

// isWriteBack reports whether an event ends a write that has put back what p held before the user's saves, just after
// its directory was first watched. Such a write has a purpose only if the session has read a save.
func (s *watcher) isWriteBack(e event, p tree.Path) bool {
	watch, watched := s.reads.watches[p.Dir()]
	isWatchNew := watched && time.Since(time.Unix(0, watch.since)) < maxWriteBackDelay
	if !isWatchNew || !e.is(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) {
		return false
	}
	if s.history == nil {
		s.history = OpenHistory(s.Dir, s.Repo)
	}
	defer s.history.Close()
	seen, _, _ := s.history.versionsSince(s.Start, p, blob.Version{}) // A history that cannot be read leaves every base unknown.
	return len(seen) > 0 && s.sessionsFileIs(p, func(own tree.Node) bool { return sameContent(s.history.node(seen[0]), own) })
}

// sessionsFileIs reports whether the session has a file at p that passes a test. It is false once the run is ending.
func (s *watcher) sessionsFileIs(p tree.Path, passes func(own tree.Node) bool) bool {
	root, err := s.SessionRoot()
	if err != nil {
		return false
	}
	defer root.Close()
	own, err := (&tree.Root{Real: "/", At: "/", Within: root}).Stat(p)
	return err == nil && own.Kind == tree.File && passes(own)
}
