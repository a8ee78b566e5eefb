package base

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxFormer is how many former bases of a path are remembered: the first, and the latest few.
const maxFormer = 8

// Former returns real versions that were once the base of a file and no longer are, oldest first. A refresh,
// or a later run, moves a base on to the user's save. A command that then writes from an older copy takes
// that save back, and only the former bases show it.
func (l *Ledger) Former(p tree.Path) (versions []tree.Node) {
	_ = l.load()
	for _, v := range l.former[p] {
		versions = append(versions, l.blobs.Node(v))
	}
	return versions
}

// noteFormer remembers the versions of the record that next replaces. A commit starts the list again,
// because what the session has landed is not the user's work.
func (l *Ledger) noteFormer(next Record) {
	replaced := l.records[next.Path]
	if next.Landed {
		delete(l.former, next.Path)
	}
	if replaced == nil || replaced.Landed || next.Landed {
		return
	}
	for _, v := range replaced.Versions {
		former := l.former[next.Path]
		isThis := func(other blob.Version) bool { return other.Ref == v.Ref }
		remembered := slices.ContainsFunc(next.Versions, isThis) || slices.ContainsFunc(former, isThis)
		if v.Ref.File == "" || remembered {
			continue
		}
		if len(former) == maxFormer {
			former = slices.Delete(former, 1, 2)
		}
		l.former[next.Path] = append(former, v)
	}
}
