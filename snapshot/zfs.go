package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const zfsMagic = 0x2fc12fc1

// zfsBackend takes a snapshot of the dataset that holds the tree as the base. For root, the snapshot is
// mounted at Dir/base, and a clone of it at Dir/head. Linux lets no other user mount a dataset, so a user
// reaches the snapshot through .zfs, and the head is an overlay on the snapshot.
type zfsBackend struct{}

// datasetOf returns the dataset that holds root, and where it is mounted.
func datasetOf(root tree.Path) (string, tree.Path, error) {
	if magic, err := filesystemOf(root); err != nil {
		return "", "", err
	} else if magic != zfsMagic {
		return "", "", hint.New(fmt.Sprintf("%s is not on ZFS", root), "use --backend auto")
	}
	m, err := soleMount(root)
	if err != nil {
		return "", "", err
	}
	if m.Root != "/" || strings.Contains(m.Source, "@") {
		return "", "", hint.New(fmt.Sprintf("%s is in a snapshot, or in a part of a dataset that is mounted alone", root), "use --backend overlay")
	}
	if os.Geteuid() != 0 && !seesAutomounts(m) {
		return "", "", hint.New("ZFS cannot show a snapshot in this mount namespace", "run outside the container, or use --backend copy")
	}
	return m.Source, tree.Path(m.Mountpoint), nil
}

// seesAutomounts reports whether a snapshot can appear below m. ZFS mounts a snapshot in the machine's
// first mount namespace. In a namespace that such a mount does not propagate to, the lookup fails and
// leaves the snapshot busy.
func seesAutomounts(m *mountinfo.Info) bool {
	if strings.Contains(m.Optional, "shared:") || strings.Contains(m.Optional, "master:") {
		return true // Mounts propagate to m.
	}
	const lastEarlyNamespace = 0xf000000f // The kernel numbers the first namespaces before anything else.
	var ns unix.Stat_t
	return unix.Stat("/proc/self/ns/mnt", &ns) == nil && ns.Ino <= lastEarlyNamespace
}

func (zfsBackend) Check(root tree.Path) error {
	dataset, _, err := datasetOf(root)
	if err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return checkDelegation(dataset)
	}
	_, err = runZFS("list", "-H", "-o", "name", dataset) // In a container, even root may not reach the pool.
	return err
}

func (zfsBackend) Create(ctx context.Context, at Place, _ Progress) error {
	dataset, top, err := datasetOf(at.Root)
	if err == nil && os.Geteuid() != 0 {
		err = checkHoldsLayers(at.Dir)
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	r := areaRecord{Depth: depthBelow(at.Root, top)}
	if r.Since, err = nextKernelTick(); err != nil {
		return err
	}
	if r.Snapshot, err = takeSnapshot(at.Dir, dataset); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		r.Clone, err = makeClone(at.Dir, r.Snapshot, dataset)
	} else {
		err = createLayersOver(at.Dir, r.snapshotTree(at.Root))
	}
	if err != nil {
		return err
	}
	return r.write(at.Dir)
}

// checkHoldsLayers refuses a directory on OpenZFS before 2.2. Overlayfs accepts such a directory as an
// upper layer, but then cannot delete or rename in it.
func checkHoldsLayers(dir tree.Path) error {
	if magic, err := filesystemOf(dir); err != nil || magic != zfsMagic {
		return err
	}
	version, err := os.ReadFile("/sys/module/zfs/version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(string(version), "%d.%d", &major, &minor); err != nil {
		return err
	}
	if major > 2 || (major == 2 && minor >= 2) {
		return nil
	}
	return hint.New(fmt.Sprintf("OpenZFS %d.%d cannot hold a session's changes, which would go to %s", major, minor, dir),
		"set WOULDBE_HOME to a directory on another filesystem, or use --backend copy")
}

func takeSnapshot(dir tree.Path, dataset string) (string, error) {
	name, err := newClaim(dir, dataset+"@")
	if err == nil {
		_, err = runZFS("snapshot", name)
	}
	return name, err
}

// makeClone makes a child of the workspace's dataset, so that it inherits that dataset's settings.
func makeClone(dir tree.Path, snapshot, parent string) (string, error) {
	name, err := newClaim(dir, parent+"/")
	if err == nil {
		_, err = runZFS("clone", "-o", "mountpoint=legacy", "-o", "canmount=noauto", "-o", "snapdir=hidden",
			"-o", "com.sun:auto-snapshot=false", "-o", zfsProperty+"="+name, snapshot, name)
	}
	return name, err
}

func createLayersOver(dir tree.Path, base *tree.Root) error {
	if err := mustExist(base); err != nil {
		return err
	}
	root, err := base.Stat(base.At)
	if err != nil {
		return err
	}
	return createLayers(dir, root)
}

// snapshotTree returns root as it is in the base snapshot. ZFS mounts the snapshot whenever its path is looked up.
func (r areaRecord) snapshotTree(root tree.Path) *tree.Root {
	top := r.top(root)
	_, name, _ := strings.Cut(r.Snapshot, "@")
	return &tree.Root{Real: top.Join(".zfs/snapshot/" + name).Join(root.Rel(top)), At: root}
}

func (zfsBackend) Open(at Place) (Area, error) {
	a, err := openDirArea(at)
	if err != nil {
		return nil, err
	}
	if a.Clone != "" {
		if err := mountDataset(a.Snapshot, at.Dir.Join("base"), unix.MS_RDONLY); err != nil {
			return nil, err
		}
		if err := mountDataset(a.Clone, at.Dir.Join("head"), 0); err != nil {
			return nil, err
		}
		return cloneArea{a}, a.verify()
	}
	a.base = a.snapshotTree(at.Root)
	if err := mustExist(a.base); err != nil {
		return nil, err
	}
	layers, err := openOverlayArea(at, a.base.Real)
	return zfsOverlayArea{layers, a}, err
}

// mountDataset mounts a snapshot or clone unless it is mounted already. The mount is lost when the machine restarts.
func mountDataset(name string, at tree.Path, flags uintptr) error {
	dir, err := os.Open(string(at.Dir()))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", at.Dir(), err)
	}
	if err := os.MkdirAll(string(at), 0o700); err != nil {
		return err
	}
	var st unix.Statx_t
	err = unix.Statx(unix.AT_FDCWD, string(at), unix.AT_SYMLINK_NOFOLLOW, 0, &st)
	if err == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		err = unix.Mount(name, string(at), "zfs", flags, "")
	}
	if err != nil {
		return fmt.Errorf("mount %s: %w", name, err)
	}
	return nil
}

func unmountDataset(at tree.Path) error {
	if n, err := tree.Live().Stat(at); err != nil || !n.Exists() {
		return err
	}
	if err := unix.Unmount(string(at), unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("unmount %s: %w", at, err)
	}
	// Removing the mount point also detaches the copies of the mount in other namespaces.
	return os.Remove(string(at))
}

func (zfsBackend) Destroy(at Place) error {
	if err := tree.RemoveAll(at.Dir.Join(recordName)); err != nil {
		return err
	}
	if err := errors.Join(unmountDataset(at.Dir.Join("head")), unmountDataset(at.Dir.Join("base"))); err != nil {
		return err
	}
	if err := releaseClaims(at.Dir); err != nil {
		return err
	}
	return overlayBackend{}.Destroy(at)
}

type cloneArea struct{ *dirArea }

func (a cloneArea) Fork(ctx context.Context, dir tree.Path, _ bool) error {
	err := context.Cause(ctx)
	if err == nil {
		err = shareClaims(a.dir, dir)
	}
	if err != nil {
		return err
	}
	snapshot, err := takeSnapshot(dir, a.Clone)
	if err != nil {
		return err
	}
	fork := a.areaRecord
	dataset, _, _ := strings.Cut(a.Snapshot, "@")
	if fork.Clone, err = makeClone(dir, snapshot, dataset); err != nil {
		return err
	}
	return fork.write(dir)
}

func (a cloneArea) Usage(context.Context) (int64, error) {
	used, err := runZFS("get", "-Hp", "-o", "value", "used", a.Clone)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(used, 10, 64)
}

type zfsOverlayArea struct {
	*overlayArea
	snapshot *dirArea // its head is not used
}

func (a zfsOverlayArea) Base() tree.Reader { return a.snapshot.Base() }

func (a zfsOverlayArea) Mount() (Mount, error) {
	// ZFS unmounts an idle snapshot, and cannot mount it again from within another namespace.
	if err := mustExist(a.snapshot.base); err != nil {
		return Mount{}, err
	}
	m, err := a.overlayArea.Mount()
	m.KeepOpen = a.snapshot.base.Real
	return m, err
}

func (a zfsOverlayArea) Fork(ctx context.Context, dir tree.Path, running bool) error {
	err := shareClaims(a.dir, dir)
	if err == nil {
		err = a.overlayArea.Fork(ctx, dir, running)
	}
	if err != nil {
		return err
	}
	return a.snapshot.write(dir)
}
