package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// MakeSubvolume turns a plain directory on btrfs into a subvolume with the same contents. It builds
// the subvolume beside dir and exchanges the two in one step, so dir is whole at every moment. It
// refuses if dir changes meanwhile. After a crash, calling it again cleans up; if dir is a subvolume
// already, it only cleans up. A process whose current directory is in dir must enter that directory again.
func MakeSubvolume(ctx context.Context, dir tree.Path, progress Progress) error {
	if err := checkOnBtrfs(dir); err != nil {
		return err
	}
	parent, err := openForIoctl(dir.Dir())
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := unix.Flock(int(parent.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return hint.With(fmt.Errorf("lock %s: %w", dir.Dir(), err), "wait for the other conversion there to end")
	}
	self, err := tree.Live().Stat(dir)
	if err != nil {
		return err
	} else if !self.IsDir() {
		return fmt.Errorf("%s is not a directory", dir)
	}
	aside := asideOf(dir)
	if self.Ino != subvolumeIno {
		if err := convert(ctx, dir, aside, progress); err != nil {
			return fmt.Errorf("%w; %s is as it was", err, dir)
		}
	}
	// Once the exchange is made, an interruption would only leave the old files behind, so it is ignored.
	return removeDuplicates(context.WithoutCancel(ctx), aside, dir)
}

// asideOf returns the path beside dir that holds the unfinished subvolume before the exchange, and the
// old directory after it.
func asideOf(dir tree.Path) tree.Path {
	sum := sha256.Sum256([]byte(dir.Base())) // The name itself may be too long to take a prefix.
	return dir.Dir().Join(fmt.Sprintf(".wouldbe-subvolume-%x", sum[:8]))
}

func convert(ctx context.Context, dir, aside tree.Path, progress Progress) error {
	if _, err := soleMount(dir); err != nil {
		return hint.With(err, "unmount it first")
	}
	if left, err := tree.Live().Stat(aside); err != nil {
		return err
	} else if left.Exists() && left.Ino != subvolumeIno {
		return hint.New(fmt.Sprintf("%s holds files from an earlier conversion", aside), "take what you need from it, and remove it")
	}
	if err := destroySubvolume(aside); err != nil {
		return err
	}
	err := buildSubvolume(ctx, dir, aside, progress)
	if err == nil {
		if err = unix.Renameat2(unix.AT_FDCWD, string(aside), unix.AT_FDCWD, string(dir), unix.RENAME_EXCHANGE); err == nil {
			return nil
		}
		err = fmt.Errorf("replace %s: %w", dir, err)
	}
	return errors.Join(err, destroySubvolume(aside))
}

func buildSubvolume(ctx context.Context, dir, aside tree.Path, progress Progress) error {
	live := &tree.Root{Real: dir, At: dir}
	before, err := scan(ctx, live, nil)
	if err != nil {
		return err
	}
	for p, m := range before.all(dir) {
		if m.isDir() && m.ino == subvolumeIno {
			return hint.New(fmt.Sprintf("%s is a subvolume, and a copy of it would not be", p), "move it out, convert, and move it back")
		}
	}
	if err := checkNoWriters(dir); err != nil {
		return err
	}
	if _, err := nextKernelTick(); err != nil {
		return err
	}
	if err := ioctlOnName(aside, iocSubvolCreate); err != nil {
		return fmt.Errorf("create a subvolume in %s: %w", aside.Dir(), err)
	}
	meter := newMeter(progress, measure(live, &before).length)
	if err := (&copier{from: live, to: aside, meter: meter}).run(ctx); err != nil {
		return err
	}
	meter.finish()
	if err := syncFilesystem(aside); err != nil {
		return err
	}
	if err := verifyCopy(ctx, live, &tree.Root{Real: aside, At: dir}, &before); err != nil {
		return err
	}
	return checkNoWriters(dir)
}

// verifyCopy makes sure that live still has the stamps that it had before the copy, and that each
// entry of the copy has the same owner and group as in live.
func verifyCopy(ctx context.Context, live, copied *tree.Root, before *fileStamp) error {
	after, err := scan(ctx, live, nil)
	if err != nil {
		return err
	}
	changed := func(p tree.Path) error {
		return hint.New(fmt.Sprintf("%s changed during the conversion", p), "stop what writes there, and try again")
	}
	if p := firstChange(before, &after, live.At); p != "" {
		return changed(p)
	}
	olds, news := live.Cursor(), copied.Cursor()
	defer olds.Close()
	defer news.Close()
	for p := range after.all(live.At) {
		old, err := olds.Stat(p)
		if err != nil {
			return err
		}
		switch n, err := news.Stat(p); {
		case err != nil:
			return err
		case n.Kind != old.Kind:
			return changed(p)
		case n.UID != old.UID || n.GID != old.GID:
			return hint.New(fmt.Sprintf("a copy of %s cannot keep its owner and group", p), "change them to yours, or convert as root")
		}
	}
	return nil
}

// firstChange returns a path at which two scans differ, or "". It ignores the ctime of an entry that
// denies its owner access: reading such an entry changes its mode briefly, and so its ctime. If that
// hides a real change, removeDuplicates finds it and keeps the file.
func firstChange(a, b *fileStamp, p tree.Path) tree.Path {
	x, y := a.inodeState, b.inodeState
	if x.ctime != y.ctime {
		if n, err := tree.Live().Stat(p); err == nil && deniesOwnerReading(n.Entry) {
			x.ctime = y.ctime
		}
	}
	for a, b := range pairs(a.below, b.below) {
		if found := firstChange(a, b, p.Join(a.name)); found != "" {
			return found
		}
	}
	if x != y {
		return p
	}
	return ""
}

// deniesOwnerReading reports whether e's mode stops its owner from reading it or, for a directory, entering it.
func deniesOwnerReading(e tree.Entry) bool {
	return e.Perm&0o400 == 0 || (e.IsDir() && e.Perm&0o100 == 0)
}

// checkNoWriters returns an error if a process has a file in dir open for writing. After the exchange,
// that process would go on writing to the old copy.
func checkNoWriters(dir tree.Path) error {
	links, err := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, link := range links {
		target, err := os.Readlink(link)
		if err != nil || !tree.Path(target).In(dir) {
			continue // The file was closed meanwhile, or is elsewhere.
		}
		// The link's own mode tells how the file was opened.
		if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 {
			pid := filepath.Base(filepath.Dir(filepath.Dir(link)))
			return hint.New(fmt.Sprintf("process %s has %s open for writing", pid, target), "stop it, and try again")
		}
	}
	return err
}

// removeDuplicates removes from the old directory what the subvolume holds too, and nothing else.
func removeDuplicates(ctx context.Context, aside, dir tree.Path) error {
	if left, err := tree.Live().Stat(aside); err != nil || !left.Exists() {
		return err
	}
	if err := syncFilesystem(dir); err != nil { // The exchange must be durable before anything is removed.
		return err
	}
	if err := checkNoWriters(aside); err != nil {
		return fmt.Errorf("%s is now a subvolume, but %w", dir, err)
	}
	old, kept := &tree.Root{Real: aside, At: dir}, &tree.Root{Real: dir, At: dir}
	top, err := scan(ctx, old, nil)
	if err != nil {
		return err
	}
	var paths []tree.Path
	for p := range top.all(dir) {
		paths = append(paths, p)
	}
	for _, p := range slices.Backward(paths) {
		if err := removeIfDuplicate(old, kept, p); err != nil {
			return err
		}
	}
	if left, err := tree.Live().Stat(aside); err != nil || !left.Exists() {
		return err
	}
	return hint.New(fmt.Sprintf("%s is now a subvolume, but some files changed at that moment; their other versions are in %s", dir, aside),
		"take what you need from there, and remove it")
}

func removeIfDuplicate(old, kept *tree.Root, p tree.Path) error {
	a, err := old.Stat(p)
	if err != nil {
		return err
	}
	b, err := kept.Stat(p)
	if err != nil {
		return err
	}
	same, err := tree.SameContent(a, b)
	if errors.Is(err, tree.ErrChanged) {
		return nil
	} else if err != nil {
		return err
	}
	isDuplicate := same && a.Perm == b.Perm && a.Xattrs == b.Xattrs
	if !isDuplicate {
		return nil
	}
	if a.IsDir() {
		// Try rmdir first, because it cannot remove a file that arrives at this moment. It needs a
		// writable parent, though, which RemoveAll does not.
		if err := unix.Rmdir(string(old.Locate(p))); err == nil || errors.Is(err, unix.ENOTEMPTY) {
			return nil
		}
		if names, err := old.List(p); err != nil || len(names) > 0 {
			return err
		}
	}
	return tree.RemoveAll(old.Locate(p))
}
