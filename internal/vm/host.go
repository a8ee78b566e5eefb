// Package vm runs a sandbox's commands under a kernel of their own. QEMU runs inside the sandbox and shares its view,
// so the guest can change and reach only what a command there could.
//
//	supervisor ── driver ── QEMU, virtiofsd  ║  guest (init)
//	     └─────── relay ·····················║····· leader ── command
//
// This package finds what the host has, and prepares a sandbox. Its sub-packages are the processes in the picture, which
// are all this same program, and what those share.
package vm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/vm/kernel"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/qemu"
)

const (
	accelVariable = "WOULDBE_VM_ACCEL"
	shareVariable = "WOULDBE_VM_SHARE"
	kvmDevice     = "/dev/kvm"
)

// A Host is what this machine has for running a guest.
type Host struct {
	qemu    string
	accel   qemu.Accel
	kernel  kernel.Kernel
	modules kernel.Modules
	// toLoad names the modules that the guest needs to boot.
	toLoad []string
	// virtiofsd has no Program if it is not to be used.
	virtiofsd qemu.Virtiofsd
	has9p     bool
}

// Find returns what the host has, or an error that names the first thing it lacks and the fix. It starts no guest, so
// KVM may still fail.
func Find() (*Host, error) {
	h := &Host{}
	for _, find := range []func() error{checkStatic, h.findQEMU, h.findKernel, h.findAccel} {
		if err := find(); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// checkStatic fails for a program that needs a dynamic linker, which the initramfs does not have.
func checkStatic() error {
	const linkerAddress = 7 // AT_BASE
	vector, _ := unix.Auxv()
	if slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == linkerAddress && entry[1] != 0 }) {
		return hint.New("this program is linked dynamically, so it cannot be a guest's init", "build it with CGO_ENABLED=0")
	}
	return nil
}

func (h *Host) findQEMU() (err error) {
	if h.qemu, err = findProgram(qemu.ProgramName()); err != nil {
		debian, fedora := "qemu-system-x86", "qemu-system-x86-core"
		if runtime.GOARCH == "arm64" {
			debian, fedora = "qemu-system-arm", "qemu-system-aarch64-core"
		}
		return hint.New("a virtual machine needs QEMU, and "+qemu.ProgramName()+" is not on PATH",
			fmt.Sprintf("install %s (Debian, Ubuntu) or %s (Fedora)", debian, fedora))
	}
	return nil
}

// findProgram returns the real path of a program on PATH.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (h *Host) findKernel() error {
	root, err := filepath.Abs(cmp.Or(os.Getenv(kernel.Variable), "/"))
	if err != nil {
		return err
	}
	if h.kernel, err = kernel.Find(root); err != nil {
		return err
	}
	h.modules = h.kernel.Modules()
	// ext4 finds its checksum by an alias, so it does not name this module as one that it needs. Later kernels have none.
	if h.modules.Has("crc32c_generic") {
		h.toLoad = append(h.toLoad, "crc32c_generic")
	}
	h.toLoad = append(h.toLoad, "virtio_pci", "virtio_console", "virtio_blk", "virtio_net", "ext4", "overlay")
	switch share := protocol.Transport(os.Getenv(shareVariable)); {
	case share != "" && share != protocol.NineP:
		return hint.New(fmt.Sprintf("%s is %q", shareVariable, share), "set it to 9p, or unset it")
	case share == "" && h.modules.Has("virtiofs"):
		h.virtiofsd = qemu.FindVirtiofsd()
	}
	if h.virtiofsd.Program != "" {
		h.toLoad = append(h.toLoad, "virtiofs")
	}
	for9p := []string{"9p", "9pnet_virtio"}
	if h.has9p = h.modules.Has(for9p...); h.has9p || !h.virtiofsd.Standalone {
		h.toLoad = append(h.toLoad, for9p...)
	}
	return h.modules.Require(h.toLoad...)
}

func (h *Host) findAccel() error {
	switch h.accel = qemu.Accel(cmp.Or(os.Getenv(accelVariable), string(qemu.KVM))); h.accel {
	case qemu.TCG:
		return nil
	case qemu.KVM:
		return checkKVM(kvmDevice)
	}
	return hint.New(fmt.Sprintf("%s is %q", accelVariable, h.accel), "set it to kvm or tcg, or unset it")
}

func checkKVM(device string) error {
	switch err := unix.Access(device, unix.R_OK|unix.W_OK); {
	case errors.Is(err, fs.ErrNotExist):
		return hint.New("KVM is not available: there is no "+device, "turn on virtualisation in the firmware, or "+qemu.UseEmulation)
	case err != nil:
		return hint.New("KVM is not available: you may not open "+device,
			"join its group, as with `sudo usermod -aG kvm $USER`, and log in again; or "+qemu.UseEmulation)
	}
	return nil
}

// Limits bound what a guest takes of the host. Zero is the default.
type Limits struct {
	// Memory is in bytes.
	Memory int64
	CPUs   int
}

// By default a guest may take half of the host's memory and all of its CPUs, up to these.
const (
	mostDefaultMemory = 8 << 30
	mostDefaultCPUs   = 8
)

func (h *Host) machine(limits Limits) qemu.Machine {
	var host unix.Sysinfo_t
	_ = unix.Sysinfo(&host) // It fails only for a bad address.
	return qemu.Machine{
		Program: h.qemu, Accel: h.accel,
		Memory: cmp.Or(limits.Memory, min(int64(host.Totalram)*int64(host.Unit)/2, mostDefaultMemory)),
		CPUs:   cmp.Or(limits.CPUs, min(runtime.NumCPU(), mostDefaultCPUs)),
	}
}

// openBootFiles opens the kernel and its initramfs.
func (h *Host) openBootFiles(cacheDir string) (image, initramfs *os.File, err error) {
	if initramfs, err = h.modules.Initramfs(cacheDir, h.toLoad); err != nil {
		return nil, nil, err
	}
	if image, err = os.Open(h.kernel.Image); err != nil {
		initramfs.Close()
	}
	return image, initramfs, err
}
