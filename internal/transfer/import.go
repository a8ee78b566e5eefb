package transfer

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Import makes a session from a bundle or a patch, which is not trusted.
func Import(ctx context.Context, w *state.Workspace, r io.Reader, opts head.CreateOptions) (*head.Handle, error) {
	in := bufio.NewReader(r)
	// If this read fails, so does the next, which reports it.
	if start, _ := in.Peek(len(bundle.Magic)); string(start) != bundle.Magic {
		return importPatch(ctx, w, in, opts)
	}
	b, err := bundle.Open(in)
	if err != nil {
		return nil, err
	}
	opts.Stem = cmp.Or(b.Session, opts.Stem)
	m := head.Metadata{Imported: true, Command: b.Command, Created: min(b.Created, time.Now().UnixNano()), Suspect: b.Unsynced}
	return createFrom(ctx, w, opts, m, func(h *head.Head) (all entrySet, outdated []tree.Path, err error) {
		if err := os.MkdirAll(string(h.TempDir()), 0o700); err != nil {
			return nil, nil, err
		}
		if err := b.Unpack(ctx, string(h.TempDir()), w.Progress("unpacking")); err != nil {
			return nil, nil, err
		}
		for _, p := range b.Outdated {
			outdated = append(outdated, w.Root.Join(p.Rel("/")))
		}
		all, err = placeEntries(ctx, w, b)
		return all, outdated, err
	})
}

// placeEntries gives a bundle's entries their paths, owners and bases on this machine.
func placeEntries(ctx context.Context, w *state.Workspace, b *bundle.Bundle) (entrySet, error) {
	all, tops := entrySet{}, [...]tree.Path{bundle.Workspace: w.Root, bundle.Home: w.Home, bundle.Root: "/"}
	for i := range b.Items {
		e := &b.Items[i]
		if tops[e.Place] == "" {
			return nil, hint.New("the bundle has changes in the home directory, and there is none here", "set HOME")
		}
		e.Place, e.Path = bundle.Workspace, tops[e.Place].Join(e.Path.Rel("/"))
		if e.Link != 0 {
			// The made-up inode number only tells the importer which names to link. It is not stored.
			first := &b.Items[e.Link-1].Head
			first.Ino, first.Links = uint64(e.Link), 2
			e.Head.Ino, e.Head.Links = first.Ino, first.Links
		}
		if other := all[e.Path]; other == nil || other.Context {
			all[e.Path] = e
		} else if !e.Context {
			return nil, refuseImport(e.Path, "two of its paths are this one here")
		}
	}
	return all, tree.Spread(ctx, len(b.Items), func(from, to int) error {
		live := tree.Live().Cursor()
		defer live.Close()
		for i := from; i < to; i++ {
			now, err := live.Stat(b.Items[i].Path)
			if err != nil {
				return err
			}
			adopt(&b.Items[i], now, b.Header)
		}
		return nil
	})
}

func refuseImport(p tree.Path, why string) error {
	return hint.New(fmt.Sprintf("%s cannot be imported: %s", text.Quote(string(p)), why), "nothing was imported; export it again, leaving that out with --exclude")
}

// adopt fits an item to the real version on this machine: it maps the owners, and takes the real file as the base
// if the digest shows the two to be the same. Only then does a base get a stamp.
func adopt(item *bundle.Item, live tree.Node, from bundle.Header) {
	ownerUnchanged := item.Context || (item.Head.UID == item.Base.UID && item.Head.GID == item.Base.GID)
	switch head := &item.Head; {
	case !head.Exists():
	case live.Exists() && ownerUnchanged:
		head.UID, head.GID = live.UID, live.GID
	case os.Geteuid() != 0 || head.UID == from.UID && head.GID == from.GID:
		head.UID, head.GID = uint32(os.Geteuid()), uint32(os.Getegid())
	}
	if !item.Base.Exists() || !live.Exists() {
		return
	}
	item.Base.UID, item.Base.GID = live.UID, live.GID
	if item.Digest != "" && live.Kind == tree.File && live.Size == item.Base.Size {
		if digest, err := bundle.Digest(live); err == nil && digest == item.Digest {
			if item.Base.Content = live.Content; item.Base.Perm == live.Perm && item.Base.Xattrs == live.Xattrs {
				item.Base = live
			}
		}
	}
	// Another umask gives a directory another mode, which is no reason to keep it.
	if item.Base.IsDir() && live.IsDir() && !item.Head.IsDir() {
		item.Base = live
	}
}
