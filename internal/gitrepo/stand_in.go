package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// withoutStandIns removes from c.staged the hidden files that git staged as empty, because the session saw
// an empty stand-in for each. It refuses a commit that holds such a file. The marks of MarkHiddenInIndex usually
// prevent both, but some git commands drop the marks, and not every index gets them.
func (m *indexMerger) withoutStandIns(c worktreeChange) worktreeChange {
	if m.Undo || len(c.staged) == 0 {
		return c
	}
	empty, index := m.format.nameOf("blob", nil), m.head.index(c.worktree)
	var standIns []string
	for _, p := range c.staged {
		if entries := index[p]; len(entries) == 1 && entries[0].id == empty && m.isStandIn(c.worktree, entries[0]) {
			standIns = append(standIns, p)
		}
	}
	if len(standIns) == 0 {
		return c
	}
	before, after := m.objects.filesOf(c.from), m.objects.filesOf(c.to)
	for _, p := range standIns {
		if after[p].id == empty && before[p].id != empty {
			m.refuse("the session committed the hidden file %s as empty; take it out of the session's commits, or discard them", p)
		}
	}
	m.report.note("the index keeps your version of %s, which the session saw as empty", joinNames(standIns))
	c.staged = slices.DeleteFunc(slices.Clone(c.staged), func(p string) bool { return slices.Contains(standIns, p) })
	return c
}

// isStandIn reports whether git made an empty index entry from a stand-in. The evidence is that the file
// at the entry's path is not empty, is no newer than the file that git saw, and was not changed by the
// session.
func (m *indexMerger) isStandIn(worktree string, e indexEntry) bool {
	top := m.worktreeDir(worktree)
	if top == "" || !filepath.IsLocal(e.path) {
		return false
	}
	base, baseErr := m.Base.Stat(top.Join(e.path))
	head, headErr := m.Head.Stat(top.Join(e.path))
	if baseErr != nil || headErr != nil || head.Kind != tree.File {
		return false
	}
	untouched := head.Size == base.Size && head.Mtime == base.Mtime
	return untouched && head.Size > 0 && head.Mtime <= e.stat.modified()
}

// worktreeDir returns the directory that holds a worktree's files, or "" if that is not known.
func (m *indexMerger) worktreeDir(worktree string) tree.Path {
	if worktree != "" {
		return resolvePath(m.Dir.Join(strings.TrimSuffix(worktree, "/")), filepath.Dir(m.recordedPointer(m.Live, worktree)))
	}
	for _, line := range m.live.lines("config") {
		if top, ok := workTreeSetting(line); ok {
			return resolvePath(m.Dir, top)
		}
	}
	if m.Dir.Base() == ".git" {
		return m.Dir.Dir()
	}
	return ""
}
