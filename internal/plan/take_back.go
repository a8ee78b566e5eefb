package plan

import (
	"cmp"
	"context"
	"fmt"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	flagTakesBack   = "takes back lines that you saved or committed while the session existed"
	flagMayTakeBack = "removes lines from a file that you saved while the session existed"
)

// A TakeBackFinder finds the changes that undo what the user has done since the session was made. It
// reads nothing for a file that the user has not touched.
type TakeBackFinder struct {
	session *head.Head
	// since is when the session first ran.
	since     int64
	firstScan *base.History
	ignored   *gitrepo.Ignore
	// changedDirs says of each real directory whether its entries have changed since then.
	changedDirs map[tree.Path]bool
}

// NewTakeBackFinder returns a finder, which must be closed. ignored holds the real repository's rules.
func NewTakeBackFinder(h *head.Head, ignored *gitrepo.Ignore) *TakeBackFinder {
	f := &TakeBackFinder{session: h, since: cmp.Or(h.Meta().FirstStart, h.Meta().Start), ignored: ignored, changedDirs: map[tree.Path]bool{}}
	if f.firstScan = h.WatchLog; disk.Exists(h.Dir.FirstScanDir()) {
		f.firstScan = base.OpenHistory(string(h.Dir.FirstScanDir()), h.Git)
	}
	return f
}

// Close releases the files that the finder has read.
func (f *TakeBackFinder) Close() { f.firstScan.Close() }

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
	// With nothing to compare the file with, any of its lines may be new.
	_, isIgnored := f.ignored.Top(c.Path, false)
	saved := max(c.Live.Mtime, c.Live.Btime) >= f.since
	anyLineMayBeNew := !complete && saved && !isIgnored
	if anyLineMayBeNew && revert.Any(nil, live, after) {
		return flagMayTakeBack
	}
	return ""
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
		n := h.Blobs.Node(v)
		versions = append(versions, head.WithContent(c.Path, n))
		predatesSession := n.Exists() && n.Ctime != 0 && n.Ctime < f.since
		complete = complete || predatesSession
	}
	// What the session itself has landed is not the user's.
	if record.Landed {
		return append(versions, *c.Base), true
	} else if complete {
		return versions, true
	}
	original, known := f.original(c.Path)
	if known {
		versions = append(versions, original)
	}
	return versions, known
}

// original returns the real file as it was when the session was made, or else as git had it then.
func (f *TakeBackFinder) original(p tree.Path) (n tree.Node, known bool) {
	h := f.session
	if h.Meta().From != "" && head.KeepsOwnBase(h, p) {
		return h.Git.Committed(h.StartPosition(context.Background()), p)
	} else if a := h.AreaOf(p); a != nil && a.IsFrozen() {
		n, err := a.Base().Stat(p)
		return n, err == nil
	}
	n, seen, err := f.firstScan.First(p)
	readable := n.Size == 0 || n.Content != nil
	found := err == nil && seen
	if found && readable && n.Ctime < f.since {
		return n, true
	}
	return h.Git.Committed(h.StartPosition(context.Background()), p)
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
