package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/overlay"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// planArea makes sure that an area can follow the move, and notes the layers that must change for it.
// An area of the workspace alone holds no absolute path, and needs nothing.
func (j *moveJournal) planArea(ctx context.Context, h *head.Handle, name string, area head.AreaMeta) error {
	move := &j.Move
	if !disk.Exists(area.Dir) {
		area.Dir = move.Path(area.Dir) // the state directory was in what has moved
	}
	if err := retargetLinks(move, area.Dir.Join("sealed")); err != nil {
		return err
	}
	opened, mount, err := openArea(h, area)
	if err != nil {
		return nil // the session reports that when it is used
	}
	ended := disk.Exists(h.Dir.EndedMark())
	if area.Root.In(move.From) {
		// A snapshot of a directory above the workspace may know it only by its old name.
		area.Root = move.Path(area.Root)
		if _, moved, err := openArea(h, area); !ended && (err != nil || moved.Bind != mount.Bind) {
			return hint.New(fmt.Sprintf("the snapshot of %s has it under its old name", name), "commit or discard that session at the old path")
		}
		return nil
	}
	if mount.Layers == nil || move.From == move.To {
		return nil
	}
	if !ended {
		if err := checkWayIsClear(ctx, move, opened, name); err != nil {
			return err
		}
	}
	for _, dir := range append([]string{mount.Layers.Upper}, mount.Layers.Sealed...) {
		layer := tree.Path(dir)
		if there, err := layerRoot(layer).Stat(move.From); err != nil {
			return err
		} else if there.IsDir() && !slices.Contains(j.Layers, layer) {
			j.Layers = append(j.Layers, layer)
		}
	}
	return nil
}

func openArea(h *head.Handle, a head.AreaMeta) (opened snapshot.Area, mount snapshot.Mount, err error) {
	backend, err := a.Implementation()
	if err == nil {
		opened, err = backend.Open(h.Place(a))
	}
	if err == nil {
		mount, err = opened.Mount()
	}
	return opened, mount, err
}

// checkWayIsClear fails if the session has a file of its own at the new path, or has removed or
// replaced a directory on the way to either path.
func checkWayIsClear(ctx context.Context, m *relocate.Move, a snapshot.Area, name string) error {
	touches, err := a.Touched(ctx)
	for _, t := range touches {
		onTheWay := m.From.Below(t.Path) || m.To.Below(t.Path) && !t.Path.In(m.From)
		removed := t.Path == m.From && !t.Head.IsDir()
		replaced := t.Covers && (onTheWay || m.Displaces(t.Path))
		if removed || replaced {
			return hint.New(fmt.Sprintf("%s has a change of its own at %s", name, text.Quote(string(t.Path))), "give the workspace another name")
		}
	}
	return err
}

// retargetLinks mends the symlinks in dir that lead to state which was in the moved directory.
func retargetLinks(m *relocate.Move, dir tree.Path) error {
	names, err := tree.Live().List(dir)
	for _, name := range names {
		target, _ := os.Readlink(string(dir.Join(name)))
		if old := tree.Path(target); err == nil && !disk.Exists(old) && disk.Exists(m.Path(old)) {
			err = disk.ReplaceLink(dir.Join(name), string(m.Path(old)))
		}
	}
	return err
}

func layerRoot(layer tree.Path) *tree.Root { return &tree.Root{Real: layer, At: "/"} }

// moveInLayers renames the directory in each layer. It goes by way of a place beside the layer,
// since one of its two paths may lie inside the other.
func (j *moveJournal) moveInLayers(w *state.Workspace) error {
	if !j.TakenOut && len(j.Layers) > 0 {
		for _, layer := range j.Layers {
			if err := renameInLayer(layerRoot(layer).Locate(j.Move.From), layer+relocate.Suffix); err != nil && !tree.Missing(err) {
				return err
			}
			fault.Point("taken out")
		}
		j.TakenOut = true
		if err := j.store(w); err != nil {
			return err
		}
	}
	for _, layer := range j.Layers {
		if !disk.Exists(layer + relocate.Suffix) {
			continue
		}
		if err := makeWay(layer, j.Move.To); err != nil {
			return err
		}
		if err := renameInLayer(layer+relocate.Suffix, layerRoot(layer).Locate(j.Move.To)); err != nil {
			return err
		}
		fault.Point("put in")
	}
	return nil
}

// makeWay prepares a layer for a rename to p. It makes the directories above p like the real ones, and removes
// whatever the layer has at p.
func makeWay(layer, p tree.Path) error {
	var above []tree.Path
	for dir := p.Dir(); dir != "/"; dir = dir.Dir() {
		above = append(above, dir)
	}
	root, stack := layerRoot(layer), (&overlay.Layers{Root: "/", Lower: "/", Upper: string(layer)}).Stack()
	for _, dir := range slices.Backward(above) {
		if there, err := root.Stat(dir); err != nil {
			return err
		} else if there.IsDir() {
			continue
		}
		like, err := tree.Live().Stat(dir)
		if !like.IsDir() {
			like = disk.PlainDir()
		}
		if err == nil {
			err = root.Put(dir, tree.Node{})
		}
		if err == nil {
			err = stack.Put(dir, like)
		}
		if err != nil {
			return err
		}
	}
	return root.Put(p, tree.Node{})
}

// renameInLayer renames a directory without following a symlink that a session has made. The rename needs write
// permission on the directory and on both parents, so their modes are changed briefly if they lack it.
func renameInLayer(from, to tree.Path) (err error) {
	for _, dir := range []tree.Path{from.Dir(), to.Dir(), from} {
		n, statErr := tree.Live().Stat(dir)
		if statErr != nil || !n.IsDir() {
			return cmp.Or(statErr, error(unix.ENOENT))
		} else if n.Perm&0o300 == 0o300 {
			continue
		}
		if err := unix.Chmod(string(dir), n.Perm|0o300); err != nil {
			return &os.PathError{Op: "chmod", Path: string(dir), Err: err}
		}
		defer func() {
			if dir == from && err == nil {
				dir = to
			}
			err = errors.Join(err, unix.Chmod(string(dir), n.Perm))
		}()
	}
	return os.Rename(string(from), string(to))
}
