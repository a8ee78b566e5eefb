package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// copyBackend keeps two copies of the tree, Dir/base and Dir/head. Their inodes have nothing in
// common, so stampsFile records what the head looked like while it still equalled the base.
type copyBackend struct{}

// stampsFile is the file in a copy's Dir that holds the encoded stamps of its head.
const stampsFile = "marks"

func (copyBackend) Check(root tree.Path) error {
	_, err := soleMount(root)
	return err
}

func (copyBackend) Create(ctx context.Context, at Place, progress Progress) error {
	live := &tree.Root{Real: at.Root, At: at.Root}
	found, err := scan(ctx, live, at.skipped())
	if err != nil {
		return explainCopy(err)
	}
	size := measure(live, &found)
	first, second := size.cost(live, at.Dir)
	if err := checkRoom(at.Dir, first+second, 2*size.entries); err != nil {
		return err
	}
	meter := newMeter(progress, 2*size.length)
	// The head is a copy of the base, not of the real files, so the two are equal whatever the user does.
	base := &tree.Root{Real: at.Dir.Join("base"), At: at.Root}
	if err := copyInto(ctx, &copier{from: live, to: base.Real, skip: at.skipped(), meter: meter}); err != nil {
		return err
	}
	stamps, err := copyHead(ctx, base, at.Dir, at.skipped(), meter)
	if err == nil {
		err = finishCopy(ctx, at.Dir, &stamps, first+second)
	}
	if err == nil {
		meter.finish()
	}
	return err
}

func copyInto(ctx context.Context, c *copier) error {
	if err := os.Mkdir(string(c.to), 0o700); err != nil {
		return err
	}
	return explainCopy(c.run(ctx))
}

func explainCopy(err error) error {
	switch {
	case errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT):
		return hint.With(err, makeRoomHint)
	case errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM):
		return hint.With(err, "a copy needs every file to be readable, and no devices: change that file's owner, or move it out of the workspace")
	}
	return err
}

// copyHead makes the head of the area in dir, and returns its stamps.
func copyHead(ctx context.Context, from *tree.Root, dir tree.Path, skip skipList, meter *progressMeter) (fileStamp, error) {
	head := &tree.Root{Real: dir.Join("head"), At: from.At}
	if err := copyInto(ctx, &copier{from: from, to: head.Real, skip: skip, meter: meter}); err != nil {
		return fileStamp{}, err
	}
	return scan(ctx, head, skip)
}

func finishCopy(ctx context.Context, dir tree.Path, stamps *fileStamp, held int64) error {
	since, err := nextTickIn(ctx, dir)
	if err == nil {
		err = os.WriteFile(string(dir.Join(stampsFile)), stamps.encode(nil), 0o600)
	}
	// Without the sync, a file of the head could lose its data in a power loss, which would look like the session's edit.
	if err == nil {
		err = syncFilesystem(dir)
	}
	if err == nil {
		err = areaRecord{Since: since, Held: held}.write(dir)
	}
	return explainCopy(err)
}

func syncFilesystem(dir tree.Path) error {
	d, err := tree.OpenDir(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.SyncFS()
}

func (copyBackend) Open(at Place) (Area, error) {
	a, err := openDirArea(at)
	if err != nil {
		return nil, err
	}
	a.copied = true
	return copyArea{a}, a.verify()
}

func (copyBackend) Destroy(at Place) error {
	if err := tree.RemoveAll(at.Dir.Join(recordName)); err != nil {
		return err
	}
	return tree.RemoveAll(at.Dir)
}

type copyArea struct{ *dirArea }

func (a copyArea) readStamps() (top fileStamp, err error) {
	data, err := os.ReadFile(string(a.dir.Join(stampsFile)))
	if err != nil {
		return top, hint.With(err, "the session's files are in "+string(a.head.Real))
	}
	if rest, ok := top.decode(data); !ok || len(rest) > 0 {
		return top, hint.New(fmt.Sprintf("%s is damaged", a.dir.Join(stampsFile)), "the session's files are in "+string(a.head.Real))
	}
	return top, nil
}

func (a copyArea) Touched(ctx context.Context) ([]Touch, error) {
	top, err := a.readStamps()
	if err != nil {
		return nil, err
	}
	return a.touchedSince(ctx, storedDir(top.below), top.inodeState)
}

func (a copyArea) Usage(ctx context.Context) (int64, error) {
	changed, err := usageOf(ctx, a)
	return a.Held + changed, err
}

func (a copyArea) Fork(ctx context.Context, dir tree.Path, _ bool) error {
	stamps, err := a.readStamps()
	if err != nil {
		return err
	}
	now, err := scan(ctx, a.head, a.skip)
	if err != nil {
		return err
	}
	size := measure(a.head, &now)
	held, _ := size.cost(a.head, dir)
	if err := checkRoom(dir, held, size.entries); err != nil {
		return err
	}
	if err := copyInto(ctx, &copier{from: a.base, to: dir.Join("base"), skip: a.skip, share: true}); err != nil {
		return err
	}
	copied, err := copyHead(ctx, a.head, dir, a.skip, nil)
	if err != nil {
		return err
	}
	// Scan the head again, so that a change made during the copy is never recorded as the base's version.
	if now, err = scan(ctx, a.head, a.skip); err != nil {
		return err
	}
	stamps.translateToCopy(&now, &copied)
	return finishCopy(ctx, dir, &stamps, held)
}

// translateToCopy turns m, the stored stamps of a head, into the stamps to store for a copy of that head.
// now and copied are fresh scans of the head and of the copy. An entry that the session had not changed
// takes the copy's stamp. A changed entry gets a stamp that matches nothing, so it is a change in the copy too.
func (m *fileStamp) translateToCopy(now, copied *fileStamp) {
	was := m.inodeState
	if !was.sameInode(now.inodeState) || copied.kind != was.kind {
		m.ino, m.below = 0, nil
		return
	}
	if m.inodeState = copied.inodeState; was != now.inodeState {
		m.ctime = 0
	}
	for i := range m.below {
		child := &m.below[i]
		child.translateToCopy(now.child(child.name), copied.child(child.name))
	}
}
