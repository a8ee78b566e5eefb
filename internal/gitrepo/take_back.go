package gitrepo

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Workspace ties a repository to the work tree that the session was made for.
type Workspace struct {
	// GitDir is the work tree's own git directory.
	GitDir tree.Path
	// Start is the user's position when the session was made, and Followed the last one that the
	// session's files were brought up to.
	Start, Followed Position
	// File describes a path, relative to the work tree. It is false unless the session has changed it.
	File func(path string) (WorkFile, bool)
}

// A WorkFile is a file that the session has changed.
type WorkFile struct {
	// Base is the real version that the session built on, unless Unknown, and Live is the real one now.
	Base, Live tree.Node
	Unknown    bool
}

// A history checks a session's commits against those that the user has made since the session began.
type history struct {
	r *review
	*Workspace
	worktree string
	// real is the commit that the user has checked out.
	real oid
}

// newHistory returns nil for a repository that is not the workspace's, and in an undo.
func (r *review) newHistory() *history {
	if r.Workspace == nil || r.Workspace.Start == (Position{}) || r.Undo {
		return nil
	}
	h := &history{r: r, Workspace: r.Workspace, worktree: r.worktreeOf(r.Workspace.GitDir)}
	h.real = peel(r.live.loose(h.worktree+"HEAD"), r.live.ref)
	return h
}

// keepUsersCommits changes the moves, where the session's commits take back the user's by accident, and
// flags those that do so on purpose.
func (h *history) keepUsersCommits(moves map[string]move, checkouts []checkout) {
	if h == nil {
		return
	}
	own := slices.IndexFunc(checkouts, func(c checkout) bool { return c.worktree == h.worktree })
	current := h.r.head.loose(h.worktree + "HEAD")
	for _, name := range sortedNames(moves) {
		m := moves[name]
		user := h.userCommitUnder(name, m)
		if user == "" {
			continue
		}
		if own >= 0 && current == value("ref: "+name) && h.r.contains(m.to.id(), user) {
			m.to = value(h.restore(user, m.to.id()))
			moves[name] = m
			h.restage(&checkouts[own])
		}
		h.flagTakenBack(user, m.to.id())
	}
}

// branchTip returns the commit for a new branch, which commitOn makes from the session's work. If the
// user's later commits do not merge with that work, the branch starts from before them.
func (h *history) branchTip(c checkout, commitOn func(checkout) oid) oid {
	tip := commitOn(c)
	if h == nil {
		return tip
	}
	var olderParents []oid
	if !c.moved() {
		olderParents = []oid{oid(h.Followed.Commit), oid(h.Start.Commit)}
	}
	for {
		user := h.unlessOld(h.sharedWith(h.real, tip))
		if user == "" {
			return tip
		}
		mended, clashes := h.rewrite(user, tip, h.staleFiles(user, tip))
		if len(clashes) == 0 {
			h.flagTakenBack(user, mended)
			return mended
		} else if len(olderParents) == 0 {
			h.r.refuseStale(clashes)
			return tip
		}
		c.to, olderParents = olderParents[0], olderParents[1:]
		tip = commitOn(c)
	}
}

// userCommitUnder returns the user's latest commit whose content a branch's move replaces or builds on.
// It is "" if the user has made none during the session, or the branch is not one that they are using.
func (h *history) userCommitUnder(name string, m move) oid {
	r := h.r
	now, head := r.live.ref(name), value("ref: "+name)
	inUse := now == "" || head == value(h.Start.Head) || head == r.live.loose(h.worktree+"HEAD")
	if !strings.HasPrefix(name, branchPrefix) || !inUse || m.to.id() == "" {
		return ""
	}
	if now == "" {
		return h.unlessOld(h.sharedWith(h.real, m.to.id()))
	} else if now == m.from {
		return h.unlessOld(now.id())
	}
	return h.unlessOld(h.sharedWith(now.id(), m.to.id()))
}

// sharedWith returns the last of the user's commits that the session's tip descends from.
func (h *history) sharedWith(user, tip oid) oid {
	if user == oid(h.Start.Commit) {
		return ""
	}
	return h.r.mergeBase(user, tip)
}

// unlessOld returns "" for a commit that was there when the session began.
func (h *history) unlessOld(commit oid) oid {
	start := oid(h.Start.Commit)
	if commit == "" || commit == start || !h.r.has(start) || h.r.contains(start, commit) {
		return ""
	}
	return commit
}

// has reports whether a commit, which may be none, has escaped the user's pruning.
func (r *review) has(commit oid) bool {
	return commit == "" || strings.Contains(r.ask(string(commit)+"\n", "cat-file", "--batch-check"), " commit ")
}

// flagTakenBack flags the files in which tip takes back lines that the user committed during the session.
func (h *history) flagTakenBack(user, tip oid) {
	r := h.r
	edited := r.changesBetween(oid(h.Start.Commit), user, "-M")
	for path, c := range maps.Clone(edited) {
		if c.movedTo != "" {
			delete(edited, path)
			edited[c.movedTo] = c
		}
	}
	changes := r.changesBetween(user, tip, "-M")
	var versions []version
	for path, c := range changes {
		if edit, both := edited[path]; both {
			versions = append(versions, edit.before, c.before, c.after)
		} else {
			delete(changes, path)
		}
	}
	blobs := r.readBlobs(versions)
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		c := changes[path]
		if revert.Any(blobs[edited[path].before.id], blobs[c.before.id], blobs[c.after.id]) && !slices.Contains(r.entry.TakenBack, path) {
			r.entry.TakenBack = append(r.entry.TakenBack, path)
		}
	}
}

// A staleFile is one that the session committed from a version older than the user's commit.
type staleFile struct {
	// user is the version in the user's commit, and base is the content that the session built on.
	user version
	base []byte
	// baseMode is 0 if nothing was there.
	baseMode uint32
}

// staleFiles finds the files in which tip lacks something of the user's commit that the session never saw.
func (h *history) staleFiles(user, tip oid) map[string]staleFile {
	r := h.r
	edited, changes := r.changesBetween(oid(h.Start.Commit), user), r.changesBetween(user, tip)
	files := map[string]WorkFile{}
	var versions []version
	for path, c := range changes {
		file, changed := h.File(path)
		behind := changed && (file.Unknown || !file.Base.Unmodified(file.Live.Entry))
		if _, committed := edited[path]; behind || changed && committed {
			files[path] = file
		} else if !h.staleInIndex(path, c) {
			delete(changes, path)
			continue
		}
		versions = append(versions, edited[path].before, c.before, c.after)
	}
	blobs := r.readBlobs(versions)
	stale := map[string]staleFile{}
	for path, c := range changes {
		start := c.before
		if edit, committed := edited[path]; committed {
			start = edit.before
		}
		if file, changed := files[path]; !changed {
			stale[path] = staleFile{c.before, blobs[c.after.id], c.after.mode}
		} else if s, unseen := builtOnOlder(file, start, c.before, blobs); unseen && s.lacking(c.after, blobs) {
			stale[path] = s
		}
	}
	return stale
}

// staleInIndex reports whether the session committed a version that was only in its older index.
func (h *history) staleInIndex(path string, c fileChange) bool {
	r := h.r
	if !r.changed[h.worktree+"index"] {
		return false
	}
	base, head, live := r.base.index(h.worktree), r.head.index(h.worktree), r.live.index(h.worktree)
	return base.holds(path, c.after) && sameEntries(base[path], head[path]) && live.holds(path, c.before)
}

// builtOnOlder reports whether the session's file was built on a version from before the user's commit.
// A base that is as the file was at the start is one. So is any from which the real file has since gone
// the way of that commit.
func builtOnOlder(file WorkFile, start, user version, blobs contents) (staleFile, bool) {
	committed := blobs[user.id]
	base, baseKnown := asCommitted(file.Base, committed)
	if file.Unknown || !baseKnown {
		unchanged := !file.Unknown && file.Base.Unmodified(file.Live.Entry)
		return staleFile{user, blobs[start.id], start.mode}, !unchanged
	}
	s := staleFile{user, base, modeOf(file.Base)}
	live, liveKnown := asCommitted(file.Live, committed)
	asAtStart := s.baseMode == start.mode && bytes.Equal(base, blobs[start.id])
	movedOn := liveKnown && modeOf(file.Live) == user.mode && revert.Keeps(base, committed, live)
	return s, asAtStart || movedOn
}

// lacking reports whether a version of the session's lacks something of the user's commit.
func (s staleFile) lacking(v version, blobs contents) bool {
	if s.user.mode != s.baseMode && v.mode != s.user.mode {
		return true
	}
	return !revert.Keeps(s.base, blobs[s.user.id], blobs[v.id])
}

// asCommitted returns a work-tree file as git would store it, going by the line ends of a stored version.
func asCommitted(n tree.Node, stored []byte) (data []byte, ok bool) {
	if n.Kind != tree.File {
		return []byte(n.Target), true
	} else if n.Size > diff.MaxText {
		return nil, false
	}
	data, err := n.Bytes()
	if diff.IsText(data) && !bytes.Contains(stored, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, err == nil
}

func modeOf(n tree.Node) uint32 {
	switch {
	case n.Kind == tree.Symlink:
		return modeSymlink
	case n.Kind != tree.File:
		return 0
	case n.Perm&0o100 != 0:
		return modeExecutable
	}
	return modeFile
}
