package oplog

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// minMovedEntries is how many paths a new directory must hold to be renamed out of the head. A smaller directory
// is copied, which is slower but keeps the contents that an undo needs to merge with later edits.
const minMovedEntries = 200

// findMovableDirs finds the large new directories that can be renamed out of the head whole. Call it only if the
// session ends with the commit, since the head loses them.
func (b *entryBuilder) findMovableDirs(survey *plan.Survey, edits []tree.Edit) error {
	b.job.MoveFrom = map[tree.Path]tree.Path{}
	var moved [][]tree.Edit
	for i := 0; i < len(edits); {
		top, end := edits[i], i+1
		for !top.Old.Exists() && end < len(edits) && edits[end].Path.Below(top.Path) {
			end++
		}
		below := edits[i:end]
		if i = end; len(below) < minMovedEntries {
			continue
		}
		a := b.session.AreaOf(top.Path)
		touches := survey.Touched[slices.IndexFunc(b.session.Areas, func(o head.Area) bool { return o.Dir == a.Dir && o.IsFrozen() == a.IsFrozen() })]
		from, _ := slices.BinarySearchFunc(touches, top.Path, func(t snapshot.Touch, p tree.Path) int { return t.Path.Compare(p) })
		to := from + len(below)
		hasUnpickedFiles := to < len(touches) && touches[to].Path.Below(top.Path)
		if to > len(touches) || hasUnpickedFiles || !selfContained(below, touches[from:to]) {
			continue
		}
		have, _ := tree.VolumeOf(a.Dir)
		if want, err := tree.VolumeOf(top.Path.Dir()); err != nil || have != want {
			continue
		}
		if dir, err := a.Yield(top.Path, touches[from:to]); err != nil {
			return err
		} else if dir != "" {
			b.job.MoveFrom[top.Path] = dir
			moved = append(moved, below)
		}
	}
	return b.digestMoved(moved)
}

// digestMoved gives digests to the project files that are renamed out of the head. No copy of them
// stays, and an undo must still know them after git has rewritten them. Reading them costs more than
// the rename, so without a repository this does nothing.
func (b *entryBuilder) digestMoved(dirs [][]tree.Edit) error {
	if len(b.session.Workspace.GitDirs) == 0 && !disk.Exists(b.session.Workspace.Root.Join(".git")) {
		return nil
	}
	var allowance base.Allowance
	isProjectFile := head.ProjectFiles(b.session.View(), b.session.Workspace.Root)
	for _, edits := range dirs {
		err := tree.Spread(context.Background(), len(edits), func(from, to int) error {
			for i := from; i < to; i++ {
				if e := &edits[i]; e.New.Kind == tree.File && isProjectFile(e.Path) {
					e.New.Digest = allowance.Digest(e.New).Digest
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// selfContained reports whether a directory can land by rename. The edits must write the touched files exactly as
// the head has them. No file may have a hard link elsewhere in the head, since a later run could write to the real
// file through that link.
func selfContained(edits []tree.Edit, touches []snapshot.Touch) bool {
	links := map[uint64]uint32{}
	for i, e := range edits {
		if t := touches[i]; e.Path != t.Path || e.New.Ino != t.Head.Ino || e.New.GID != t.Head.GID {
			return false
		}
		if e.New.Kind == tree.File && e.New.Mtime != touches[i].Head.Mtime {
			return false
		}
		if !e.New.IsDir() && e.New.Links > 1 {
			if links[e.New.Ino]++; links[e.New.Ino] == e.New.Links {
				delete(links, e.New.Ino)
			}
		}
	}
	return len(links) == 0
}

// findLinks finds the real files that the session has given more names without changing them.
func (b *entryBuilder) findLinks(survey *plan.Survey, edits []tree.Edit) {
	b.job.Links = map[uint64]tree.Path{}
	linked := map[uint64]bool{}
	for _, e := range edits {
		if e.New.Kind == tree.File && e.New.Links > 1 {
			linked[e.New.Ino] = true
		}
	}
	for _, c := range survey.Files.Unchanged {
		if c.Head.Kind != tree.File || !linked[c.Head.Ino] {
			continue
		}
		if same, _ := change.Equal(c.Head, c.Live); same {
			b.job.Links[c.Head.Ino] = c.Path
		}
	}
}
