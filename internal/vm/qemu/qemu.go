// Package qemu starts the two programs that make up a virtual machine: QEMU and virtiofsd.
package qemu

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

// An Accel is how the guest's code is run.
type Accel string

// The accelerators.
const (
	KVM Accel = "kvm"
	// TCG is emulation.
	TCG Accel = "tcg"
)

// ProgramName returns the name of QEMU's program for this architecture.
func ProgramName() string {
	if runtime.GOARCH == "arm64" {
		return "qemu-system-aarch64"
	}
	return "qemu-system-x86_64"
}

// A Machine is the guest's hardware.
type Machine struct {
	// Program is the real path of QEMU.
	Program string
	Accel   Accel
	// Memory is in bytes.
	Memory int64
	CPUs   int
}

// A Command is a command line for QEMU that is being put together. QEMU gets every file by descriptor, since the
// sandbox hides the state directory.
type Command struct {
	machine Machine
	args    []string
	files   []*os.File
}

// NewCommand returns the command for a machine that boots a kernel, gives init some arguments, and has no devices
// but a console. QEMU exits when the guest reboots, which it does after a panic.
func NewCommand(m Machine, kernel, initramfs *os.File, initArgs string) *Command {
	board, console, cpu := "q35,sata=off,smbus=off", "ttyS0", "host"
	if runtime.GOARCH == "arm64" {
		board, console = "virt,gic-version=max", "ttyAMA0"
	}
	if m.Accel == TCG {
		cpu = "max"
	}
	c := &Command{machine: m}
	c.add("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny",
		"-machine", board+",memory-backend=memory", "-accel", string(m.Accel), "-cpu", cpu, "-smp", strconv.Itoa(m.CPUs))
	// virtiofsd must be able to map the guest's memory.
	megabytes := m.Memory >> 20
	c.add("-m", fmt.Sprintf("%dM", megabytes), "-object", fmt.Sprintf("memory-backend-memfd,id=memory,share=on,size=%dM", megabytes))
	// On a busy host, the kernel's check of its timer can fail for no fault of the timer's. The shared files have no
	// labels or profiles for the security modules.
	c.add("-kernel", c.path(kernel), "-initrd", c.path(initramfs),
		"-append", "console="+console+" quiet panic=-1 no_timer_check cryptomgr.notests selinux=0 apparmor=0 -- "+initArgs)
	return c
}

func (c *Command) add(args ...string) { c.args = append(c.args, args...) }

// pass returns the number that a file has in QEMU.
func (c *Command) pass(f *os.File) int {
	c.files = append(c.files, f)
	return 2 + len(c.files)
}

func (c *Command) path(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(c.pass(f)) }

// AddPort adds a serial port that leads to a connected socket.
func (c *Command) AddPort(socket *os.File) {
	c.add("-chardev", fmt.Sprintf("socket,id=port,fd=%d", c.pass(socket)), "-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=port")
}

// AddDisk adds a raw image. Space that the guest frees goes back to the host, and a full host is an error in the
// guest, where QEMU would otherwise stop it for good.
func (c *Command) AddDisk(image *os.File) {
	c.add("-drive", "if=none,id=disk,format=raw,discard=unmap,werror=report,file="+c.path(image), "-device", "virtio-blk-pci,drive=disk")
}

// AddNetwork adds a card through which the guest reaches all that QEMU can.
func (c *Command) AddNetwork() {
	c.add("-netdev", "user,id=net,ipv6=off", "-device", "virtio-net-pci,netdev=net,romfile=")
}

// Add9p shares a directory through QEMU's own file server.
func (c *Command) Add9p(tag, dir string) {
	options := fmt.Sprintf("local,id=%s,path=%s,security_model=none,multidevs=remap", tag, dir)
	if tag == protocol.SystemTag {
		options += ",readonly=on"
	}
	c.add("-fsdev", options, "-device", fmt.Sprintf("virtio-9p-pci,fsdev=%s,mount_tag=%[1]s", tag))
}

// AddVirtiofs shares what a daemon serves.
func (c *Command) AddVirtiofs(tag string, d *Daemon) {
	c.add("-chardev", fmt.Sprintf("socket,id=%s,fd=%d", tag, c.pass(d.socket)), "-device", fmt.Sprintf("vhost-user-fs-pci,chardev=%s,tag=%[1]s", tag))
}

// Start starts QEMU, and closes this process's copies of its files.
func (c *Command) Start() (*Process, error) {
	cmd := exec.Command(c.machine.Program, c.args...)
	cmd.ExtraFiles = c.files
	if os.Geteuid() != 0 {
		cmd.SysProcAttr = withRightsOverOwnFiles()
	}
	return start(cmd)
}
