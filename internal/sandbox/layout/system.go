package layout

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// system plans /proc, /sys, /dev and /run.
func (p *planner) system() {
	p.add(wire.Mount{Kind: wire.Proc, Path: "/proc"})
	if _, whole := p.claims["/"]; whole {
		p.add(wire.Mount{Kind: wire.ReadOnly, Path: "/sys", Source: "/sys"})
	}
	p.dev()
	if isDir("/run") {
		p.run()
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

func (p *planner) dev() {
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

// run replaces /run, where the host's daemons listen, keeping what programs need to find there.
func (p *planner) run() {
	p.add(wire.Mount{Kind: wire.Tmpfs, Path: "/run", Mode: 0o755})
	p.add(wire.Mount{Kind: wire.Dir, Path: "/run/lock", Mode: 0o1777})
	entries, err := os.ReadDir("/run")
	if err != nil {
		entries = nil
	}
	for _, entry := range entries {
		path := "/run/" + entry.Name()
		if entry.Type() == fs.ModeSymlink { // NixOS and Guix keep the whole system behind these.
			if target, err := os.Readlink(path); err == nil {
				p.add(wire.Mount{Kind: wire.Symlink, Path: path, Source: target})
			}
		} else if entry.Name() == "media" {
			p.add(wire.Mount{Kind: wire.ReadOnly, Path: path, Source: path})
		}
	}
	for _, variable := range p.Env {
		if dir, ok := strings.CutPrefix(variable, "XDG_RUNTIME_DIR="); ok && wire.Within(filepath.Clean(dir), "/run/user") {
			p.add(wire.Mount{Kind: wire.Dir, Path: filepath.Clean(dir), Mode: 0o700})
		}
	}
	const resolver = "/etc/resolv.conf"
	if target, err := os.Readlink(resolver); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join("/etc", target)
		}
		target = strings.TrimPrefix(filepath.Clean(target), "/var") // /var/run is a link to /run.
		if data, err := os.ReadFile(resolver); err == nil && wire.Within(target, "/run") {
			p.add(wire.Mount{Kind: wire.File, Path: target, Data: string(data), Mode: 0o644})
		}
	}
	if exe, err := os.Executable(); err == nil && (wire.Within(exe, "/run") || wire.Within(exe, "/dev")) {
		if !slices.ContainsFunc(p.Captures, func(c Capture) bool { return c.Path != "/" && wire.Within(exe, c.Path) }) {
			p.add(wire.Mount{Kind: wire.ReadOnly, Path: exe, Source: exe})
		}
	}
}
