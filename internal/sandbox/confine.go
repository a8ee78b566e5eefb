package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// LandlockAvailable reports whether Spec.Confine can work.
func LandlockAvailable() error {
	version, err := supervisor.LandlockVersion()
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return hint.New("this kernel has Landlock turned off", "add landlock to lsm= on the kernel's command line")
	case err != nil:
		return hint.With(fmt.Errorf("this system has no Landlock: %w", err), "use Linux 6.2 or later; in a container, Docker 23 or later")
	case version < supervisor.LandlockTruncate:
		return hint.New("this kernel's Landlock cannot stop a command from emptying real files", "use Linux 6.2 or later")
	}
	return nil
}

func checkConfinable(spec *Spec) error {
	if spec.PrivateNet {
		return hint.New("the network cannot be limited without user namespaces", "use --net open, or follow `wouldbe doctor`")
	}
	return LandlockAvailable()
}

// confine fills in the Landlock rules.
func (s *Sandbox) confine(config *wire.Config) error {
	spec := &s.spec
	writable := slices.Concat(spec.Confine.Writable, spec.Pass, layout.Devices(), []string{"/dev/ptmx", "/dev/pts", "/dev/shm"})
	for _, stream := range []*os.File{spec.Stdin, spec.Stdout, spec.Stderr} {
		if stream == nil {
			continue
		}
		// Allow the file behind a writable stream, so that the command can open /dev/stdout.
		if flags, err := unix.FcntlInt(stream.Fd(), unix.F_GETFL, 0); err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY {
			if path, err := os.Readlink(wire.FDPath(int(stream.Fd()))); err == nil && filepath.IsAbs(path) {
				writable = append(writable, path)
			}
		}
	}
	if spec.ServeInside != nil {
		dir, err := os.MkdirTemp("", "wouldbe")
		if err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, func() error { return os.RemoveAll(dir) })
		config.InsideSocket, writable = filepath.Join(dir, "door"), append(writable, dir)
	}
	config.Confined, config.Writable = true, layout.Resolve(writable)
	config.Growable, config.Readable = layout.Resolve(spec.Confine.Growable), layout.Resolve(spec.Reveal)
	if exe, err := os.Executable(); err == nil {
		config.Readable = append(config.Readable, exe)
	}
	var hidden []string
	for _, path := range layout.Resolve(slices.Concat(spec.Hide, spec.Mask)) {
		if _, err := os.Lstat(path); err != nil || slices.Contains(config.Readable, path) {
			continue
		}
		if slices.ContainsFunc(config.Writable, func(dir string) bool { return wire.Within(path, dir) }) {
			spec.warn(path + " stays readable: without user namespaces, nothing in a writable directory can be hidden")
		}
		hidden = append(hidden, path)
	}
	config.Readable = append(config.Readable, allBut("/", hidden)...)
	return nil
}

// allBut returns paths that together hold everything at path except hidden. Landlock has no rule that
// denies a path, so everything around a hidden one must be allowed.
func allBut(path string, hidden []string) []string {
	if slices.Contains(hidden, path) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(h string) bool { return wire.Within(h, path) }) {
		return []string{path}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil
	}
	var paths []string
	for _, entry := range entries {
		paths = append(paths, allBut(filepath.Join(path, entry.Name()), hidden)...)
	}
	return paths
}
