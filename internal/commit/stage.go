package commit

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync/atomic"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A stagedEntry is one entry to be made in a staging or backup directory.
type stagedEntry struct {
	at   tree.Path
	node *tree.Node
	// real is the path that the entry stands for.
	real tree.Path
	// next is the version that the real path gets.
	next *tree.Entry
}

// entriesToStage lists what staging must make: new versions, and copies of the old ones that no rename
// will take to the backup directory.
func (p *plan) entriesToStage() (fresh, copies []stagedEntry) {
	for _, s := range p.swaps {
		for i := range s.edits {
			e, rel := &s.edits[i], s.edits[i].Path.Rel(s.top().Path)
			if e.New.Exists() && !s.prebuilt {
				fresh = append(fresh, stagedEntry{s.slot.Join(rel), &e.New, e.Path, &e.New.Entry})
			}
			if e.Old.Exists() && s.copiesOld() {
				copies = append(copies, stagedEntry{s.kept.Join(rel), &e.Old, e.Path, &e.New.Entry})
			}
		}
	}
	return fresh, copies
}

// copiesOld reports whether the swap's old versions must be copied to the backup directory, because
// the swap's rename will not take them there.
func (s *swap) copiesOld() bool { return s.moved || s.site.stage != s.site.backupDir && !s.prebuilt }

// asideDirs lists the directories that hold slots and kept versions.
func (p *plan) asideDirs() []tree.Path {
	dirs := map[tree.Path]bool{}
	for _, s := range p.swaps {
		if !s.prebuilt {
			dirs[s.slot.Dir()], dirs[s.kept.Dir()] = true, true
		}
	}
	return slices.Collect(maps.Keys(dirs))
}

// stage makes every new version aside, and returns the steps that put them in place.
func (p *plan) stage(ctx context.Context) ([]step, error) {
	for _, dir := range p.asideDirs() {
		if err := os.MkdirAll(string(dir), 0o700); err != nil {
			return nil, err
		}
	}
	fresh, copies := p.entriesToStage()
	var done atomic.Int64
	tick := func(n int) {
		if p.job.Progress != nil {
			p.job.Progress(int(done.Add(int64(n))), len(fresh)+len(copies))
		}
	}
	if err := build(ctx, fresh, p.job.Links, tick); err != nil {
		return nil, err
	}
	if err := build(ctx, copies, nil, tick); err != nil {
		return nil, err
	}
	if err := p.label(ctx, copies); err != nil {
		return nil, err
	}
	p.acceptAnyProject()
	return p.steps()
}

func build(ctx context.Context, entries []stagedEntry, existing map[uint64]tree.Path, tick func(int)) error {
	type inode struct{ dev, ino uint64 }
	var dirs, files, links []stagedEntry
	first := map[inode]tree.Path{}
	for _, entry := range entries {
		id := inode{entry.node.Dev, entry.node.Ino}
		shared := entry.node.Links > 1 && entry.node.Ino != 0
		if shared && first[id] == "" {
			first[id] = existing[id.ino]
		}
		switch {
		case entry.node.IsDir():
			dirs = append(dirs, entry)
		case shared && first[id] != "":
			links = append(links, entry)
		default:
			files = append(files, entry)
			if shared {
				first[id] = entry.at
			}
		}
	}
	if err := create(dirs); err != nil {
		return err
	}
	fault.Point("staging")
	err := tree.Spread(ctx, len(files), func(from, to int) error {
		defer tick(to - from)
		return create(files[from:to])
	})
	if err != nil {
		return err
	}
	for i, entry := range links {
		// Across filesystems, or past the limit of links, a copy has to do.
		if os.Link(string(first[inode{entry.node.Dev, entry.node.Ino}]), string(entry.at)) != nil {
			if err := create(links[i : i+1]); err != nil {
				return err
			}
		}
	}
	for _, entry := range slices.Backward(dirs) {
		if err := tree.Live().Put(entry.at, *entry.node); err != nil {
			return err
		}
	}
	tick(len(dirs) + len(links))
	return nil
}

func create(entries []stagedEntry) error {
	cursor := tree.Live().Cursor()
	defer cursor.Close()
	for _, entry := range entries {
		dir, name, err := cursor.Parent(entry.at)
		if err == nil {
			err = dir.Create(name, *entry.node)
		}
		if err != nil && !alreadyDeleted(entry.real, *entry.next) {
			return &os.PathError{Op: "stage", Path: string(entry.real), Err: cause(err)}
		}
	}
	return nil
}
