package layout

import (
	"os"
	"path/filepath"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// planSystem plans /proc, /sys, /dev and /run.
func (p *planner) planSystem() {
	p.add(wire.Mount{Kind: wire.Proc, Path: "/proc"})
	if _, rootIsCaptured := p.claims["/"]; rootIsCaptured {
		p.add(wire.Mount{Kind: wire.ReadOnly, Path: "/sys", Source: "/sys"})
	}
	p.planDev()
	if isDir("/run") {
		p.planRun()
	}
}

// Devices returns the devices, and directories of them, that a command may use: the harmless
// ones and those of GPUs.
func Devices() []string {
	devices := []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	for _, path := range []string{"/dev/dri", "/dev/kfd", "/dev/accel", "/dev/dxg", "/dev/nvidiactl"} {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if path == "/dev/nvidiactl" {
			return append(devices, glob("/dev/nvidia*")...)
		}
		devices = append(devices, path)
	}
	return devices
}

// glob treats a malformed pattern as one that matches nothing.
func glob(pattern string) []string {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil
	}
	return paths
}

func (p *planner) planDev() {
	p.add(wire.Mount{Kind: wire.Tmpfs, Path: "/dev", Mode: 0o755})
	for _, path := range Devices() {
		p.add(wire.Mount{Kind: wire.Device, Path: path, Source: path})
	}
	if p.Terminal != "" {
		// The host's other terminals stay out of reach. ttyname(3) finds this one by searching /dev.
		p.add(wire.Mount{Kind: wire.Device, Path: "/dev/console", Source: p.Terminal})
	}
	p.add(wire.Mount{Kind: wire.Devpts, Path: "/dev/pts"})
	p.add(wire.Mount{Kind: wire.Tmpfs, Path: "/dev/shm", Mode: 0o1777})
	for _, link := range [][2]string{
		{"ptmx", "pts/ptmx"}, {"fd", "/proc/self/fd"},
		{"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"}, {"stderr", "/proc/self/fd/2"},
	} {
		p.add(wire.Mount{Kind: wire.Symlink, Path: "/dev/" + link[0], Source: link[1]})
	}
}
