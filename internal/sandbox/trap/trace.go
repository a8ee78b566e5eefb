package trap

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// maxArgs bounds the arguments that are recorded for one program.
const maxArgs = 1000

// resolve returns the path, without symlinks, of the file or directory that an operand names.
func (c caller) resolve(o operand) (string, bool) {
	path, ok := c.path(o)
	if !ok {
		return "", false
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", false
	}
	defer unix.Close(fd)
	path, err = os.Readlink(wire.FDPath(fd))
	return path, err == nil && filepath.IsAbs(path)
}

// named returns the absolute path as the caller spelled it, if that can be told.
func (c caller) named(o operand) (string, bool) {
	path, ok := c.text(o.address)
	return filepath.Clean(path), ok && filepath.IsAbs(path) && !strings.Contains(path, "..")
}

// traceOpen reports, once, each existing file that is opened for reading. A file that is reached
// through a symlink is reported under both names, since a policy must allow both.
func (l *Listener) traceOpen(c caller, o operand, flags uint64) {
	if flags&unix.O_ACCMODE == unix.O_WRONLY || flags&(unix.O_PATH|unix.O_TRUNC) != 0 {
		return
	}
	if path, ok := c.resolve(o); ok {
		l.traceRead(path)
		if path, ok := c.named(o); ok {
			l.traceRead(path)
		}
	}
}

func (l *Listener) traceRead(path string) {
	if !l.seen[path] && !wire.Within(path, "/proc") && !wire.Within(path, "/dev") {
		l.seen[path] = true
		l.Read(path)
	}
}

func (l *Listener) traceExec(c caller, o operand, vector uint64) {
	path, ok := c.resolve(o)
	if !ok {
		return // A search of PATH tries many files that do not exist.
	}
	if link, ok := c.named(o); ok && link != path {
		l.traceRead(link)
	}
	l.Exec(path, c.arguments(vector))
}

func (c caller) arguments(vector uint64) (argv []string) {
	for len(argv) < maxArgs {
		var pointer [8]byte
		c.read(vector+uint64(len(argv)*c.pointerSize), pointer[:c.pointerSize])
		arg, ok := c.text(binary.LittleEndian.Uint64(pointer[:]))
		if !ok {
			break
		}
		argv = append(argv, arg)
	}
	return argv
}
