// Package snapshot holds the back ends: the ways to give a session its own copy-on-write version
// of a directory. A back end only says where to look. What changed is decided by one comparison
// above it, and real files are written by one commit engine.
package snapshot

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Name names a back end. Names are stored, and are what --backend takes.
type Name string

// The back ends.
const (
	Overlay Name = "overlay"
	Btrfs   Name = "btrfs"
	ZFS     Name = "zfs"
	Copy    Name = "copy"
)

// A Place says which real tree an area stands for, and where its data is kept.
type Place struct {
	Root tree.Path
	// Dir belongs to the area alone. It is unique, private to the user, outside Root unless Root
	// holds the whole state directory, and on Root's filesystem wherever that can be arranged.
	// It never moves.
	Dir tree.Path
	// Skip lists state directories. Where one lies in Root, it is not part of the tree.
	Skip []tree.Path
}

// Progress is told how many bytes of a slow job are done. It may be nil.
type Progress func(done, total int64)

// A Backend makes and removes areas.
type Backend interface {
	// Check returns why the back end cannot serve root, with the fix as a hint, or nil. It runs at
	// every start, so on a filesystem of another type it costs one system call.
	Check(root tree.Path) error
	// Create makes an area whose head equals the real tree. Dir exists and is empty. After an error
	// or a crash, Destroy removes whatever was made.
	Create(ctx context.Context, at Place, progress Progress) error
	// Open returns an area that Create or Fork made. It holds no descriptors.
	Open(at Place) (Area, error)
	// Destroy removes the area and Dir, and may take as long as the area is large. It can be
	// repeated, and works on an area that is half made or half removed.
	Destroy(at Place) error
}

// An Area is one session's version of one tree. Paths are the real, absolute ones.
type Area interface {
	// Mount says how to present the head at Root.
	Mount() (Mount, error)
	// Head is what the session sees.
	Head() tree.Reader
	// Base is the tree as it was when the area was made, or nil if the back end keeps no such
	// thing. An entry there has the inode number and times of the real one, or else an Ino of 0.
	Base() tree.Reader
	// Touched lists, in the order of Path.Compare, every path at which the head may differ from the
	// base, and the directories from Root down to each. It lists all below a new directory, and
	// nothing below a deleted one. It reads no content, and may run while a command does.
	Touched(ctx context.Context) ([]Touch, error)
	// Put sets one path of the head, as tree.Root.Put does. No command is running.
	Put(p tree.Path, n tree.Node) error
	// Forget makes the head follow the real files again at p and below, if the back end can do so
	// there. If not, it changes nothing and returns false. No command is running.
	Forget(p tree.Path) (bool, error)
	// Yield readies the directory p, which the session made, to be renamed out of the head, and
	// returns where it is on disk; or "" if it is shared or cannot leave. It does not change what
	// the head holds. below is what Touched lists at and below p. No command is running.
	Yield(p tree.Path, below []Touch) (tree.Path, error)
	// Fork makes an independent area in the empty directory dir, beside Dir, with the same base and head. If
	// running is true, the head is mounted and its processes are paused.
	Fork(ctx context.Context, dir tree.Path, running bool) error
	// Usage returns roughly how many bytes of disk the area alone holds.
	Usage(ctx context.Context) (int64, error)
}

// A Layered area keeps its changes in overlay layers.
type Layered interface {
	// TouchedWith is Area.Touched without what a shortcut leaves out.
	TouchedWith(ctx context.Context, shortcut overlay.Shortcut) ([]Touch, error)
}

// A Mount is either overlay layers or a directory to bind.
type Mount struct {
	Layers *overlay.Layers
	Bind   tree.Path
	// KeepOpen, unless it is empty, is a directory to hold open for as long as the layers are mounted. ZFS unmounts
	// a snapshot that looks idle, and cannot mount it again while an overlay still uses it.
	KeepOpen tree.Path
}

// A Touch is a path that the session may have changed. Its Covers means that nothing below the
// path is in the head unless it is listed too: it is not a directory, or is one that took the place
// of whatever was there.
type Touch = overlay.Item
