package vm

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
	"github.com/wouldbe-cli/wouldbe/internal/vm/driver"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/qemu"
	"github.com/wouldbe-cli/wouldbe/internal/vm/sudo"
)

// modulesInRun is where the sandbox shows the kernel's modules, wherever the host has them.
const modulesInRun = "/run/wouldbe/modules"

// nobody is the ID that the sandbox shows for every other user and group.
const nobody = 65534

// Options are what a session adds to its sandbox's description.
type Options struct {
	Limits Limits
	// Disk is the image of the session's disk. It is made if it does not exist.
	Disk string
	// CacheDir keeps the initramfs.
	CacheDir string
	// Home is the real path of the user's home, or "".
	Home string
	// Published are the ports of a private network that the host may dial at any time.
	Published []uint16
}

// AddTo makes a sandbox, whose description is otherwise complete, run its commands in a guest. The caller closes
// spec.VM.Files once the sandbox has started.
func (h *Host) AddTo(spec *sandbox.Spec, o Options) error {
	writable, sockets, err := placesOf(spec)
	if err != nil {
		return err
	}
	if err := h.checkOutOfReach(writable); err != nil {
		return err
	}
	setup := protocol.Setup{
		UID: os.Geteuid(), GID: os.Getegid(), Sockets: sockets, HasNetwork: !spec.PrivateNet, DaemonEnv: daemonEnv(spec.Env),
		Shared: outermost(slices.Concat(writable, dataDirs(), []string{o.Home})),
	}
	if setup.Hostname, err = os.Hostname(); err != nil {
		return err
	}
	// The user's other groups seem to be nobody's on the shared files. The host still checks each access.
	if setup.Groups, _ = os.Getgroups(); len(setup.Groups) > 1 {
		setup.Groups = append(setup.Groups, nobody)
	}
	setup.StandIns = standIns(h.kernel.Release, setup.HasNetwork, slices.Concat(setup.Shared, layout.Resolve(spec.Hide), spec.Mask))

	config := driver.Config{Machine: h.machine(o.Limits), Virtiofsd: h.virtiofsd, Has9p: h.has9p, Guest: setup, Published: o.Published}
	files, err := h.openFiles(config, o)
	if err != nil {
		return err
	}
	spec.VM = &sandbox.VM{DriverFlag: protocol.DriverFlag, RelayFlag: protocol.RelayFlag, Files: files}
	spec.InRun.Programs = maps.Collect(maps.All(spec.InRun.Programs))
	spec.InRun.Programs[modulesInRun] = h.kernel.ModulesDir
	if h.accel == qemu.KVM {
		spec.Pass = append(slices.Clone(spec.Pass), kvmDevice)
	}
	return nil
}

func (h *Host) openFiles(config driver.Config, o Options) (files []*os.File, err error) {
	image, initramfs, err := h.openBootFiles(o.CacheDir)
	if err != nil {
		return nil, err
	}
	disk, err := openDisk(o.Disk)
	if err == nil {
		if files, err = driver.Files(config, image, initramfs, disk); err == nil {
			return files, nil
		}
		disk.Close()
	}
	return nil, errors.Join(err, image.Close(), initramfs.Close())
}

// placesOf lists the paths that a sandbox can write, and the sockets that it can reach.
func placesOf(spec *sandbox.Spec) (writable, sockets []string, err error) {
	for _, c := range spec.Captures {
		writable = append(writable, c.Path)
	}
	for _, path := range layout.Resolve(spec.Pass) {
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
			sockets = append(sockets, path)
		} else {
			writable = append(writable, path)
		}
	}
	for _, path := range slices.Concat(writable, sockets) {
		if withinAny(path, []string{"/dev", "/proc", "/sys"}) {
			return nil, nil, hint.New(path+" cannot be shared with a virtual machine, which has its own /dev, /proc and /sys", "run without --vm, or without that path")
		}
	}
	if spec.ServeInside != nil {
		sockets = append(sockets, sandbox.InsideSocketPath)
	}
	return slices.AppendSeq(writable, maps.Keys(spec.InRun.Dirs)), sockets, nil
}

// checkOutOfReach fails if the guest could change the programs that contain it, which the session's next run would start.
func (h *Host) checkOutOfReach(writable []string) error {
	multiarch, _ := filepath.Glob("/usr/lib/*-linux-gnu") // The pattern is valid.
	guarded := append([]string{h.qemu, h.virtiofsd.Program, "/etc", "/lib", "/usr/lib", "/lib64", "/usr/lib64"}, multiarch...)
	for _, path := range layout.Resolve(guarded) {
		if i := slices.IndexFunc(writable, func(place string) bool { return wire.Within(path, place) }); i >= 0 && filepath.IsAbs(path) {
			return hint.New(fmt.Sprintf("the session can write to %s, so a guest could replace %s and get out of its virtual machine", writable[i], path),
				"use a QEMU and a virtiofsd that are installed elsewhere, and neither capture nor pass the system's directories")
		}
	}
	return nil
}

// dataDirs lists the directories at the top that are no part of the system, such as /mnt. They show the live share, so
// that a write there fails as in any session, and does not seem to succeed on the guest's disk.
func dataDirs() (dirs []string) {
	const system = "bin boot dev etc gnu home lib lib32 lib64 libx32 nix opt proc root run sbin snap sys usr var"
	entries, _ := os.ReadDir("/") // What cannot be listed cannot be shared either.
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains(strings.Fields(system), entry.Name()) {
			dirs = append(dirs, "/"+entry.Name())
		}
	}
	return dirs
}

// outermost returns those of some absolute paths that are not inside another, leaving out the root.
func outermost(paths []string) (outer []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if len(path) > 1 && !withinAny(path, outer) {
			outer = append(outer, path)
		}
	}
	return outer
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return wire.Within(path, dir) })
}

// daemonEnv returns what a daemon needs of a command's environment to reach the network.
func daemonEnv(env []string) []string {
	kept := []string{"PATH=" + sudo.SystemPath}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if name == "PATH" {
			kept[0] += ":" + value
		} else if name == "SSL_CERT_FILE" || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			kept = append(kept, pair)
		}
	}
	return kept
}
