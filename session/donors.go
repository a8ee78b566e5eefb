package session

import (
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// minDonated is the number of entries from which a new directory is renamed out of the head, where
// a smaller one is copied and so can be merged by an undo.
const minDonated = 200

// findDonors finds the large new directories that can leave the head whole. The session is ending.
func (r *recorder) findDonors(v *survey, edits []tree.Edit) error {
	r.job.Donors = map[tree.Path]tree.Path{}
	var moved [][]tree.Edit
	for i := 0; i < len(edits); {
		top, end := edits[i], i+1
		for !top.Old.Exists() && end < len(edits) && edits[end].Path.Below(top.Path) {
			end++
		}
		below := edits[i:end]
		if i = end; len(below) < minDonated {
			continue
		}
		a := r.s.areaOf(top.Path)
		touches := v.touched[slices.IndexFunc(r.s.areas, func(o area) bool { return o.Dir == a.Dir })]
		from, _ := slices.BinarySearchFunc(touches, top.Path, func(t snapshot.Touch, p tree.Path) int { return t.Path.Compare(p) })
		to := from + len(below)
		if to > len(touches) || to < len(touches) && touches[to].Path.Below(top.Path) || !selfContained(below, touches[from:to]) {
			continue
		}
		have, _ := tree.VolumeOf(a.Dir)
		if want, err := tree.VolumeOf(top.Path.Dir()); err != nil || have != want {
			continue
		}
		if dir, err := a.Yield(top.Path, touches[from:to]); err != nil {
			return err
		} else if dir != "" {
			r.job.Donors[top.Path] = dir
			moved = append(moved, below)
		}
	}
	return r.digestMoved(moved)
}

// digestMoved gives digests to the project files that are renamed out of the head. No copy of them
// stays, and an undo must still know them after git has rewritten them. Reading them costs more than
// the rename, so without a repository this does nothing.
func (r *recorder) digestMoved(dirs [][]tree.Edit) error {
	if len(r.s.w.gitDirs) == 0 && !exists(r.s.w.root.Join(".git")) {
		return nil
	}
	var allowance base.Allowance
	isProjectFile := projectFiles(r.s.head(), r.s.w.root)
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

// selfContained reports whether the edits land the touches just as they are, and no file among them
// has a hard link elsewhere in the head, through which a later run could write to the real one.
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
func (r *recorder) findLinks(v *survey, edits []tree.Edit) {
	r.job.Links = map[uint64]tree.Path{}
	linked := map[uint64]bool{}
	for _, e := range edits {
		if e.New.Kind == tree.File && e.New.Links > 1 {
			linked[e.New.Ino] = true
		}
	}
	for _, c := range v.plan.Idle {
		if c.Head.Kind != tree.File || !linked[c.Head.Ino] {
			continue
		}
		if same, _ := change.Equal(c.Head, c.Live); same {
			r.job.Links[c.Head.Ino] = c.Path
		}
	}
}
