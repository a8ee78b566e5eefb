package plan

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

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
	flagMayTakeBack = "removes or changes lines of a file that you saved while the session existed"
)

// A TakeBackFinder finds the changes that undo what the user has done since the session was made. It
// reads nothing for a file unless the user has touched it, or has committed since.
type TakeBackFinder struct {
	session *head.Head
	// since is when the session first ran.
	since    int64
	ignored  *gitrepo.Ignore
	ownEdits func(tree.Path) []OwnEdit
	unread   func() base.UnreadSaves
	// usersNewPosition returns where the user's HEAD is, and whether that is another commit than at the start.
	usersNewPosition func() (gitrepo.Position, bool)
	// changedDirs says of each real directory whether its entries have changed since then.
	changedDirs map[tree.Path]bool
}

// NewTakeBackFinder returns a finder. ignored holds the real repository's rules. ownEdits returns, oldest
// first, what the session's own commits and undos have done to a path.
func NewTakeBackFinder(h *head.Head, ignored *gitrepo.Ignore, ownEdits func(tree.Path) []OwnEdit) *TakeBackFinder {
	return &TakeBackFinder{
		session: h, since: firstStart(h), ignored: ignored, ownEdits: ownEdits, changedDirs: map[tree.Path]bool{},
		unread: sync.OnceValue(func() base.UnreadSaves { return head.UnreadSaves(h) }),
		usersNewPosition: sync.OnceValues(func() (gitrepo.Position, bool) {
			ctx := context.Background()
			now := gitrepo.RealPosition(ctx, h.Workspace.GitDirs)
			// A session that started from a revision was never at the user's commit.
			return now, h.Meta().From == "" && now.Commit != h.StartPosition(ctx).Commit
		}),
	}
}

// firstStart returns when the session first ran, or 0.
func firstStart(h *head.Head) int64 { return cmp.Or(h.Meta().FirstStart, h.Meta().Start) }

// Flag says how replacing the real file of a change with result takes back the user's work, or is "".
func (f *TakeBackFinder) Flag(c *change.Change, result *tree.Node) string {
	if from := c.Partner(); from != nil && from.Vacated() && c.Live.Kind == tree.File {
		// The user has renamed the file, so its past is under the old name.
		return f.flagAtPath(&change.Change{Path: from.Path, Base: c.Move.Base, Live: c.Live, History: c.History}, result)
	}
	return f.flagAtPath(c, result)
}

func (f *TakeBackFinder) flagAtPath(c *change.Change, result *tree.Node) string {
	holdsNoWork := c.History != change.NoHistory || disk.InAny(c.Path, f.session.Workspace.GitDirs)
	switch {
	case holdsNoWork:
		return ""
	case f.takesBackCommit(c, result), f.takesBackUnderOldName(c, result):
		return flagTakesBack
	case !f.touchedByUser(c) || onlyOwnEdits(f.ownEdits(c.Path), f.since, c.Live.Entry):
		return ""
	}
	past := f.pastOf(c)
	if !c.Live.Exists() && !past.hadAnything() {
		return "" // The user has neither written nor removed anything here, so the new file need not be read.
	}
	live, okLive := contentOf(*c.Live)
	after, okAfter := contentOf(*result)
	if !okLive || !okAfter {
		return ""
	}
	// Only a session that has read the user's line can correct it.
	unread := f.unread().Overwritten(c.Path, c.Base.Entry)
	for _, before := range f.textsBeforeUser(c.Path, past, live) {
		if revert.Any(before, live, after) || unread && revert.Alters(before, live, after) {
			return flagTakesBack
		}
	}
	if past.original == nil && f.mayTakeBack(c, past, live, after) {
		return flagMayTakeBack
	}
	return ""
}

// takesBackCommit reports whether result lacks an edit that the user has committed since the session was
// made. The user may have saved that edit earlier, so that the real file's times say nothing of it.
func (f *TakeBackFinder) takesBackCommit(c *change.Change, result *tree.Node) bool {
	mayBeCommitted := c.Live.Kind == tree.File && c.Live.Ctime < f.since && c.Path.Below(f.session.Workspace.Root)
	if !mayBeCommitted {
		return false
	}
	userAt, hasMoved := f.usersNewPosition()
	if !hasMoved || len(f.ownEdits(c.Path)) > 0 {
		return false
	}
	now, isCommitted := f.session.Git.Committed(userAt, c.Path)
	if !isCommitted {
		return false
	}
	was, _ := f.committed(c.Path)
	before, _ := contentOf(was)
	committed, _ := contentOf(now)
	live, okLive := contentOf(*c.Live)
	after, okAfter := contentOf(*result)
	readable := okLive && okAfter
	// An edit that the real file lacks already is not this change's doing.
	return readable && revert.Any(before, committed, after) && !revert.Any(before, committed, live)
}

// textsBeforeUser returns the texts that differ from the real one, live, by the user's new work alone.
func (f *TakeBackFinder) textsBeforeUser(p tree.Path, past filePast, live []byte) (texts [][]byte) {
	// A version in between may lack what the file had from the start, as during a `git stash`. Those lines
	// are no new work when they come back.
	var old revert.Landed
	if past.original != nil {
		original, ok := contentOf(*past.original)
		if ok && bytes.Equal(original, live) && !diff.IsText(live) {
			return nil
		} else if ok {
			texts = append(texts, past.landed.ApplyTo(original, live))
		}
		if ok && len(past.others) > 0 {
			old.Add(nil, original)
			if committed, known := f.committed(p); known {
				older, _ := contentOf(committed)
				old.Add(older, original)
			}
		}
	}
	for _, version := range past.others {
		if text, ok := contentOf(version); ok {
			texts = append(texts, old.ApplyTo(past.landed.ApplyTo(text, live), live))
		}
	}
	return texts
}

// mayTakeBack judges a file of which nobody knows what it held when the session was made. Any line that
// git did not have then, and that the session did not land, may be the user's new work.
func (f *TakeBackFinder) mayTakeBack(c *change.Change, past filePast, live, after []byte) bool {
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
	return revert.Alters(past.landed.ApplyTo(older, live), live, after)
}

// touchedByUser reports whether the real path may have changed since the session was made.
func (f *TakeBackFinder) touchedByUser(c *change.Change) bool {
	if f.since == 0 || c.Live.IsDir() {
		return false
	} else if c.Live.Exists() {
		return c.Live.Ctime >= f.since
	}
	return f.entriesChanged(c.Path.Dir())
}

// entriesChanged reports whether a real directory, or else the nearest above it, has gained or lost an entry.
func (f *TakeBackFinder) entriesChanged(dir tree.Path) bool {
	changed, known := f.changedDirs[dir]
	if known {
		return changed
	}
	n, err := tree.Live().Stat(dir)
	if changed = n.Ctime >= f.since; err == nil && !n.IsDir() && dir.Below(f.session.Workspace.Root) {
		changed = f.entriesChanged(dir.Dir())
	}
	f.changedDirs[dir] = changed
	return changed
}

// A filePast is what a real file is known to have been.
type filePast struct {
	// original is the version from when the session was made, or nil if that is not known.
	original *tree.Node
	others   []tree.Node
	// landed has the lines that the session's own commits have changed.
	landed revert.Landed
}

func (p filePast) hadAnything() bool {
	return p.original != nil && p.original.Exists() || slices.ContainsFunc(p.others, tree.Node.Exists)
}

func (f *TakeBackFinder) pastOf(c *change.Change) (past filePast) {
	h, record := f.session, f.session.Bases.Get(c.Path)
	past.others, past.landed = standingEdits(f.ownEdits(c.Path))
	// If the log no longer tells what the session landed, only what has happened since is surely the user's.
	if record.Landed && past.others == nil {
		return filePast{original: c.Base}
	}
	addedBySession := len(past.others) > 0 && !past.others[0].Exists()
	for _, v := range record.Versions {
		past.others = append(past.others, head.WithContent(c.Path, h.Blobs.Node(v)))
	}
	former := h.Bases.Former(c.Path)
	// A merged commit makes the session's own version its base. Unlike the user's, that is of no real inode.
	if slices.ContainsFunc(f.ownEdits(c.Path), func(e OwnEdit) bool { return !e.Stands }) {
		former = slices.DeleteFunc(former, func(n tree.Node) bool { return n.Ino == 0 })
	}
	past.others = slices.Concat(past.others, former, h.WatchLog.Saves(c.Path))
	past.others = slices.DeleteFunc(past.others, func(n tree.Node) bool { return wasUndone(f.ownEdits(c.Path), n) })
	if i := slices.IndexFunc(past.others, f.isOriginal); i >= 0 {
		past.original = new(past.others[i])
		past.others = slices.Delete(past.others, i, i+1)
	} else if original, known := originalOf(h, c.Path); known && isKept(original) {
		past.original = &original
	} else if addedBySession {
		past.original = base.Nothing
	} else if committed, known := f.committed(c.Path); known {
		// Git's version lacks any edits that the user had not committed.
		past.others = append(past.others, committed)
	}
	return past
}

// isOriginal reports whether a version was there when the session was made, and can still be read.
func (f *TakeBackFinder) isOriginal(n tree.Node) bool {
	return n.Ctime != 0 && n.Ctime < f.since && isKept(n)
}

func isKept(n tree.Node) bool { return n.Size == 0 || n.Content != nil }

// originalOf returns the real file as it was when the session was made. Its content may not have been kept.
func originalOf(h *head.Head, p tree.Path) (n tree.Node, known bool) {
	if h.Meta().From != "" && head.KeepsOwnBase(h, p) {
		return h.Git.Committed(h.StartPosition(context.Background()), p)
	} else if a := h.AreaOf(p); a != nil && a.IsFrozen() {
		n, err := a.Base().Stat(p)
		return n, err == nil
	}
	return h.WatchLog.Original(p, firstStart(h))
}

// committed returns the file as git had it when the session was made.
func (f *TakeBackFinder) committed(p tree.Path) (n tree.Node, known bool) {
	if !p.Below(f.session.Workspace.Root) {
		return n, false
	}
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
