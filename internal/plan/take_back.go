package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	flagTakesBack   = "takes back lines that you saved or committed while the session existed"
	flagMayTakeBack = "removes or changes lines of a file that you saved while the session existed"
)

// A TakeBackFinder finds the changes that undo what the user has done since the session was made. It
// reads nothing for a file that the user has not touched.
type TakeBackFinder struct {
	session *head.Head
	// since is when the session first ran.
	since   int64
	ignored *gitrepo.Ignore
	// changedDirs says of each real directory whether its entries have changed since then.
	changedDirs map[tree.Path]bool
}

// NewTakeBackFinder returns a finder. ignored holds the real repository's rules.
func NewTakeBackFinder(h *head.Head, ignored *gitrepo.Ignore) *TakeBackFinder {
	return &TakeBackFinder{session: h, since: cmp.Or(h.Meta().FirstStart, h.Meta().Start), ignored: ignored, changedDirs: map[tree.Path]bool{}}
}

// Flag says how replacing the real file of a change with result takes back the user's work, or is "".
func (f *TakeBackFinder) Flag(c *change.Change, result *tree.Node) string {
	if !c.Path.Below(f.session.Workspace.Root) || disk.InAny(c.Path, f.session.Workspace.GitDirs) || !f.touchedByUser(c) {
		return ""
	}
	live, okLive := contentOf(*c.Live)
	after, okAfter := contentOf(*result)
	if !okLive || !okAfter {
		return ""
	}
	earlier, complete := f.earlierVersions(c)
	for _, version := range earlier {
		if before, ok := contentOf(version); ok && revert.Any(before, live, after) {
			return flagTakesBack
		}
	}
	if !complete && f.mayTakeBack(c, live, after) {
		return flagMayTakeBack
	}
	return ""
}

// mayTakeBack judges a file of which nobody knows what it held when the session was made. Any line that
// git did not have then may be the user's new work.
func (f *TakeBackFinder) mayTakeBack(c *change.Change, live, after []byte) bool {
	saved := max(c.Live.Mtime, c.Live.Btime) >= f.since
	if was, known := f.session.WatchLog.Original(c.Path, f.since); known {
		// A file that is moved or copied into place may bring old times along.
		saved = !was.SameInode(c.Live.Entry) || was.Size != c.Live.Size || was.Mtime != c.Live.Mtime
	}
	// An ignored file may be the user's settings, but an ignored binary or directory is a build's.
	top, isIgnored := f.ignored.Top(c.Path, false)
	isBuilt := isIgnored && (top != c.Path || !diff.IsText(live))
	if !saved || isBuilt {
		return false
	}
	committed, _ := f.committed(c.Path)
	older, _ := contentOf(committed)
	return revert.Alters(older, live, after)
}

// touchedByUser reports whether the real path may have changed since the session was made.
func (f *TakeBackFinder) touchedByUser(c *change.Change) bool {
	if f.since == 0 || c.Live.IsDir() {
		return false
	} else if c.Live.Exists() {
		return c.Live.Ctime >= f.since
	}
	dir := c.Path.Dir()
	if _, known := f.changedDirs[dir]; !known {
		f.changedDirs[dir] = f.entriesChanged(dir)
	}
	return f.changedDirs[dir]
}

// entriesChanged reports whether a real directory, or else the nearest above it, has gained or lost an entry.
func (f *TakeBackFinder) entriesChanged(dir tree.Path) bool {
	n, err := tree.Live().Stat(dir)
	if err == nil && !n.IsDir() && dir.Below(f.session.Workspace.Root) {
		return f.entriesChanged(dir.Dir())
	}
	return n.Ctime >= f.since
}

// earlierVersions returns what the real file is known to have been. complete means that the version from
// when the session was made is among them.
func (f *TakeBackFinder) earlierVersions(c *change.Change) (versions []tree.Node, complete bool) {
	h := f.session
	record := h.Bases.Get(c.Path)
	for _, v := range record.Versions {
		versions = append(versions, head.WithContent(c.Path, h.Blobs.Node(v)))
	}
	// What the session itself has landed is not the user's.
	if record.Landed {
		return append(versions, *c.Base), true
	}
	versions = slices.Concat(versions, h.Bases.Former(c.Path), h.WatchLog.Saves(c.Path))
	if slices.ContainsFunc(versions, f.isOriginal) {
		return versions, true
	}
	if original, known := f.original(c.Path); known {
		return append(versions, original), true
	}
	// Git's version lacks any edits that the user had not committed.
	if committed, known := f.committed(c.Path); known {
		versions = append(versions, committed)
	}
	return versions, false
}

// isOriginal reports whether a version was there when the session was made, and can still be read.
func (f *TakeBackFinder) isOriginal(n tree.Node) bool {
	return n.Ctime != 0 && n.Ctime < f.since && isKept(n)
}

func isKept(n tree.Node) bool { return n.Size == 0 || n.Content != nil }

// original returns the real file as it was when the session was made.
func (f *TakeBackFinder) original(p tree.Path) (n tree.Node, known bool) {
	h := f.session
	if h.Meta().From != "" && head.KeepsOwnBase(h, p) {
		return h.Git.Committed(h.StartPosition(context.Background()), p)
	} else if a := h.AreaOf(p); a != nil && a.IsFrozen() {
		n, err := a.Base().Stat(p)
		return n, err == nil
	}
	n, known = h.WatchLog.Original(p, f.since)
	return n, known && isKept(n)
}

// committed returns the file as git had it when the session was made.
func (f *TakeBackFinder) committed(p tree.Path) (n tree.Node, known bool) {
	return f.session.Git.Committed(f.session.StartPosition(context.Background()), p)
}

// contentOf returns a file's bytes or a link's target, and nothing for anything else. A file that is too
// large for text stands in as a short binary one.
func contentOf(n tree.Node) (data []byte, ok bool) {
	if n.Kind != tree.File {
		return []byte(n.Target), true
	} else if n.Size > diff.MaxText {
		return fmt.Append([]byte{0}, n.Stamp()), true
	}
	data, err := n.Bytes()
	return data, err == nil
}

// IsTakeBack reports whether a flag is one that TakeBackFinder.Flag gives.
func IsTakeBack(flag string) bool { return flag == flagTakesBack || flag == flagMayTakeBack }
