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

// A piece is one entry to be made aside.
type piece struct {
	at   tree.Path
	node *tree.Node
	// real is the path that it stands for.
	real tree.Path
	// next is the version that the real path gets.
	next *tree.Entry
}

// pieces lists what staging must make: new versions, and copies of the old ones that no rename
// will take to the shelf.
func (p *plan) pieces() (fresh, copies []piece) {
	for _, s := range p.swaps {
		for i := range s.edits {
			e, rel := &s.edits[i], s.edits[i].Path.Rel(s.top().Path)
			if e.New.Exists() && !s.donated {
				fresh = append(fresh, piece{s.slot.Join(rel), &e.New, e.Path, &e.New.Entry})
			}
			if e.Old.Exists() && (s.moved || s.site.stage != s.site.shelf) {
				copies = append(copies, piece{s.kept.Join(rel), &e.Old, e.Path, &e.New.Entry})
			}
		}
	}
	return fresh, copies
}

// asideDirs lists the directories that hold slots and kept versions.
func (p *plan) asideDirs() []tree.Path {
	dirs := map[tree.Path]bool{}
	for _, s := range p.swaps {
		if !s.donated {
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
	fresh, copies := p.pieces()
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

func build(ctx context.Context, pieces []piece, existing map[uint64]tree.Path, tick func(int)) error {
	type inode struct{ dev, ino uint64 }
	var dirs, files, links []piece
	first := map[inode]tree.Path{}
	for _, pc := range pieces {
		id := inode{pc.node.Dev, pc.node.Ino}
		shared := pc.node.Links > 1 && pc.node.Ino != 0
		if shared && first[id] == "" {
			first[id] = existing[id.ino]
		}
		switch {
		case pc.node.IsDir():
			dirs = append(dirs, pc)
		case shared && first[id] != "":
			links = append(links, pc)
		default:
			files = append(files, pc)
			if shared {
				first[id] = pc.at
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
	for i, pc := range links {
		// Across filesystems, or past the limit of links, a copy has to do.
		if os.Link(string(first[inode{pc.node.Dev, pc.node.Ino}]), string(pc.at)) != nil {
			if err := create(links[i : i+1]); err != nil {
				return err
			}
		}
	}
	for _, pc := range slices.Backward(dirs) {
		if err := tree.Live().Put(pc.at, *pc.node); err != nil {
			return err
		}
	}
	tick(len(dirs) + len(links))
	return nil
}

func create(pieces []piece) error {
	cursor := tree.Live().Cursor()
	defer cursor.Close()
	for _, pc := range pieces {
		dir, name, err := cursor.Parent(pc.at)
		if err == nil {
			err = dir.Create(name, *pc.node)
		}
		if err != nil && !alreadyDeleted(pc.real, *pc.next) {
			return &os.PathError{Op: "stage", Path: string(pc.real), Err: cause(err)}
		}
	}
	return nil
}
