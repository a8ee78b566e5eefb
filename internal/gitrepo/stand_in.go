package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// withoutStandIns takes out of c.staged the hidden files that git staged as empty, and refuses a
// commit that holds one. The marks of Veil prevent that, but some commands drop them, and they do not
// reach every index.
func (r *review) withoutStandIns(c checkout) checkout {
	if r.Undo || len(c.staged) == 0 {
		return c
	}
	empty, index := r.format.nameOf("blob", nil), r.head.index(c.worktree)
	var standIns []string
	for _, p := range c.staged {
		if entries := index[p]; len(entries) == 1 && entries[0].id == empty && r.isStandIn(c.worktree, entries[0]) {
			standIns = append(standIns, p)
		}
	}
	if len(standIns) == 0 {
		return c
	}
	before, after := r.files(c.from), r.files(c.to)
	for _, p := range standIns {
		if after[p].id == empty && before[p].id != empty {
			r.refuse("the session committed the hidden file %s as empty; take it out of the session's commits, or discard them", p)
		}
	}
	r.note("the index keeps your version of %s, which the session saw as empty", some(standIns))
	c.staged = slices.DeleteFunc(slices.Clone(c.staged), func(p string) bool { return slices.Contains(standIns, p) })
	return c
}

// isStandIn reports whether git made an empty entry from something other than the file at its path:
// that file is older than what git saw, is not empty, and was not changed by the session.
func (r *review) isStandIn(worktree string, e indexEntry) bool {
	top := r.topOf(worktree)
	if top == "" || !filepath.IsLocal(e.path) {
		return false
	}
	base, baseErr := r.Base.Stat(top.Join(e.path))
	head, headErr := r.Head.Stat(top.Join(e.path))
	if baseErr != nil || headErr != nil || head.Kind != tree.File {
		return false
	}
	untouched := head.Size == base.Size && head.Mtime == base.Mtime
	return untouched && head.Size > 0 && head.Mtime <= e.stat.modified()
}

// topOf returns the directory that holds a worktree's files, or "" if that is not known.
func (r *review) topOf(worktree string) tree.Path {
	if worktree != "" {
		return resolve(r.Dir.Join(strings.TrimSuffix(worktree, "/")), filepath.Dir(r.recordedPointer(r.Live, worktree)))
	}
	for _, line := range r.live.lines("config") {
		if key, dir, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "worktree" {
			return resolve(r.Dir, strings.Trim(strings.TrimSpace(dir), `"`))
		}
	}
	if r.Dir.Base() == ".git" {
		return r.Dir.Dir()
	}
	return ""
}
