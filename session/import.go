package session

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Import makes a session from a bundle or a patch, and touches no real file. The input is not
// trusted: whatever it changes outside the workspace is flagged, and it brings no policy along.
func (w *Workspace) Import(ctx context.Context, r io.Reader, opts CreateOptions) (*Session, error) {
	in := bufio.NewReader(r)
	if start, _ := in.Peek(len(bundle.Magic)); string(start) != bundle.Magic { // a read error comes again
		return w.importPatch(ctx, in, opts)
	}
	b, err := bundle.Open(in)
	if err != nil {
		return nil, err
	}
	opts.Stem = cmp.Or(b.Session, opts.Stem)
	m := meta{Imported: true, Command: b.Command, Created: min(b.Created, time.Now().UnixNano()), Suspect: b.Unsynced}
	return w.createFrom(ctx, opts, m, func(s *Session) (cargo, error) {
		if err := os.MkdirAll(string(s.scratchDir()), 0o700); err != nil {
			return nil, err
		}
		if err := b.Unpack(ctx, string(s.scratchDir()), w.progress("unpacking")); err != nil {
			return nil, err
		}
		return w.relocate(ctx, b)
	})
}

// relocate gives a bundle's entries their paths, owners and bases on this machine.
func (w *Workspace) relocate(ctx context.Context, b *bundle.Bundle) (cargo, error) {
	all, tops := cargo{}, [...]tree.Path{bundle.Workspace: w.root, bundle.Home: w.home, bundle.Root: "/"}
	for i := range b.Entries {
		e := &b.Entries[i]
		if tops[e.Place] == "" {
			return nil, hint.New("the bundle has changes in the home directory, and there is none here", "set HOME")
		}
		e.Place, e.Path = bundle.Workspace, tops[e.Place].Join(e.Path.Rel("/"))
		if e.Link != 0 {
			// These stand for one inode only to createFrom, which stores neither.
			first := &b.Entries[e.Link-1].Head
			first.Ino, first.Links = uint64(e.Link), 2
			e.Head.Ino, e.Head.Links = first.Ino, first.Links
		}
		if other := all[e.Path]; other == nil || other.Context {
			all[e.Path] = e
		} else if !e.Context {
			return nil, refuseImport(e.Path, "two of its paths are this one here")
		}
	}
	return all, tree.Spread(ctx, len(b.Entries), func(from, to int) error {
		live := tree.Live().Cursor()
		defer live.Close()
		for i := from; i < to; i++ {
			now, err := live.Stat(b.Entries[i].Path)
			if err != nil {
				return err
			}
			adopt(&b.Entries[i], now, b.Header)
		}
		return nil
	})
}

func refuseImport(p tree.Path, why string) error {
	return hint.New(fmt.Sprintf("%s cannot be imported: %s", text.Quote(string(p)), why), "nothing was imported; export it again, leaving that out with --exclude")
}

// adopt fits an entry to the real version here. A base gets a stamp only from a real file that was
// found to be the same.
func adopt(e *bundle.Entry, live tree.Node, from bundle.Header) {
	switch head := &e.Head; {
	case !head.Exists():
	case live.Exists() && (e.Context || head.UID == e.Base.UID && head.GID == e.Base.GID):
		head.UID, head.GID = live.UID, live.GID
	case os.Geteuid() != 0 || head.UID == from.UID && head.GID == from.GID:
		head.UID, head.GID = uint32(os.Geteuid()), uint32(os.Getegid())
	}
	if !e.Base.Exists() || !live.Exists() {
		return
	}
	e.Base.UID, e.Base.GID = live.UID, live.GID
	if e.Digest != "" && live.Kind == tree.File && live.Size == e.Base.Size {
		if digest, err := bundle.Digest(live); err == nil && digest == e.Digest {
			if e.Base.Content = live.Content; e.Base.Perm == live.Perm && e.Base.Xattrs == live.Xattrs {
				e.Base = live
			}
		}
	}
	// Another umask gives a directory another mode, which is no reason to keep it.
	if e.Base.IsDir() && live.IsDir() && !e.Head.IsDir() {
		e.Base = live
	}
}

// Stack makes a session that has the changes of others, which may be of any workspace. Where several
// have changed a path, the first has the say. They are left as they are.
func (w *Workspace) Stack(ctx context.Context, layers []*Session, opts CreateOptions) (*Session, error) {
	all, m := cargo{}, meta{}
	for _, layer := range slices.Backward(layers) {
		err := layer.chosenForExport(ctx, Selection{}, func(v *survey, picks change.Picks, repos []*repo) error {
			more, err := layer.gather(v, Selection{}, picks, repos)
			for p, e := range more {
				if lower := all[p]; lower == nil || !e.Context || e.Head.IsDir() && !lower.Head.IsDir() {
					all[p] = e
				}
			}
			m.Imported, m.Suspect = m.Imported || layer.meta.Imported, m.Suspect || layer.meta.unsynced()
			return errors.Join(err, context.Cause(ctx))
		})
		if err != nil {
			return nil, err
		}
	}
	for _, e := range all.sorted() {
		if parent := all[e.Path.Dir()]; parent != nil && !parent.Head.IsDir() {
			e.Head, e.Context = tree.Node{}, false
		}
	}
	return w.createFrom(ctx, opts, m, func(*Session) (cargo, error) { return all, nil })
}
