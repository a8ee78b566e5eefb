package gitrepo

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// restore returns tip with the user's edits put back into each of the session's commits that left them
// out unseen. That happens when the session commits just after the user, or writes back a file that it
// read earlier. Where the edits do not merge, it is a conflict.
func (h *history) restore(user, tip oid) oid {
	r := h.r
	stale := h.staleFiles(user, tip)
	r.stale = slices.Sorted(maps.Keys(stale))
	restored, clashes := h.rewrite(user, tip, stale)
	if len(clashes) > 0 {
		r.refuseStale(clashes)
	} else if restored != tip {
		r.note("the session's commits had left out your commit's changes to %s, so they land with those put back, as %s",
			some(r.stale), restored.short())
	}
	return restored
}

func (r *review) refuseStale(paths []string) {
	r.refuse("the session's commits would take back your commit's changes to %s, which it had not seen", some(paths))
}

// rewrite stores the commits after user anew, with the user's edits in their stale files. If those do
// not merge, it returns the paths and tip as it is.
func (h *history) rewrite(user, tip oid, stale map[string]staleFile) (rewritten oid, clashes []string) {
	r := h.r
	if len(stale) == 0 {
		return tip, nil
	}
	for _, id := range strings.Fields(r.ask("", "rev-list", "--reverse", "--topo-order", "--ancestry-path", string(user)+".."+string(tip))) {
		commit := oid(id)
		mended, clashes := h.mend(r.files(commit), stale)
		if len(clashes) > 0 || r.err != nil {
			return tip, clashes
		}
		r.rewritten[commit] = h.storeLike(commit, mended)
	}
	return r.newName(tip), nil
}

// mend returns the versions that put the user's edits back into one commit's files.
func (h *history) mend(files map[string]version, stale map[string]staleFile) (mended map[string]version, clashes []string) {
	var versions []version
	for path, s := range stale {
		versions = append(versions, s.user, files[path])
	}
	blobs := h.r.readBlobs(versions)
	mended = map[string]version{}
	for _, path := range slices.Sorted(maps.Keys(stale)) {
		s, v := stale[path], files[path]
		if v == s.user || !s.lacking(v, blobs) {
			continue
		}
		if merged, ok := h.merge(s, v, blobs); ok {
			mended[path] = merged
		} else {
			clashes = append(clashes, path)
		}
	}
	return mended, clashes
}

func (h *history) merge(s staleFile, v version, blobs contents) (merged version, ok bool) {
	user, session := blobs[s.user.id], blobs[v.id]
	if v.mode == s.baseMode && bytes.Equal(session, s.base) {
		return s.user, true
	}
	allText := diff.IsText(s.base) && diff.IsText(user) && diff.IsText(session)
	if !v.regular() || !s.user.regular() || !allText {
		return version{}, false
	}
	content := diff.Merge(s.base, user, session)
	if !content.Clean() {
		return version{}, false
	}
	if v.mode == s.baseMode {
		v.mode = s.user.mode
	}
	return version{v.mode, h.r.store("blob", content.Bytes())}, true
}

// storeLike stores a commit with some files changed and its parents renamed. Its author, dates and
// message stay. A signature would no longer hold, and goes.
func (h *history) storeLike(commit oid, mended map[string]version) oid {
	r := h.r
	header, message, _ := strings.Cut(r.ask("", "cat-file", "commit", string(commit)), "\n\n")
	var lines []string
	changed, inSignature, signed := len(mended) > 0, false, false
	for line := range strings.SplitSeq(header, "\n") {
		key, rest, _ := strings.Cut(line, " ")
		// A header goes on in the lines that begin with a space.
		if inSignature = strings.HasPrefix(key, "gpgsig") || inSignature && key == ""; inSignature {
			signed = true
			continue
		}
		if key == "tree" && len(mended) > 0 {
			line = "tree " + string(r.rootTree(commit, mended))
		} else if key == "parent" && r.newName(oid(rest)) != oid(rest) {
			line, changed = "parent "+string(r.newName(oid(rest))), true
		}
		lines = append(lines, line)
	}
	if !changed {
		return commit
	} else if signed {
		r.note("commit %s loses its signature", commit.short())
	}
	return r.store("commit", []byte(strings.Join(lines, "\n")+"\n\n"+message))
}

// rootTree stores the tree of a commit with some files changed.
func (r *review) rootTree(commit oid, changes map[string]version) oid {
	if root := r.editTree(commit, changes); root != "" {
		return root
	}
	return r.store("tree", nil)
}

// newName returns the commit that lands in place of one of the session's.
func (r *review) newName(commit oid) oid { return cmp.Or(r.rewritten[commit], commit) }

// restage makes the session's checkout and index those of the commit that lands in place of its own.
func (h *history) restage(c *checkout) {
	r := h.r
	if r.newName(c.to) == c.to {
		return
	}
	staged := maps.Clone(r.head.index(c.worktree))
	for path, change := range r.changesBetween(c.to, r.newName(c.to)) {
		setEntries(staged, path, entriesOf(path, change.after))
	}
	r.head.indexes[c.worktree] = staged
	c.to, c.staged = r.newName(c.to), r.base.index(c.worktree).differences(staged)
}

// withNewNames returns a reflog with the commits that land in place of the session's.
func (r *review) withNewNames(lines []string) []string {
	if len(r.rewritten) == 0 {
		return lines
	}
	renamed := slices.Clone(lines)
	for i, line := range lines {
		if from, to := r.logIDs(line); from != "" {
			renamed[i] = string(r.newName(from)+" "+r.newName(to)) + line[len(from)+1+len(to):]
		}
	}
	return renamed
}
