// Package launch finds a command's program and starts it, as a shell would.
package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// An ExecError says that a command cannot be run. It counts as the command's failure, not the sandbox's.
type ExecError struct {
	name string
	err  error
}

// Status returns the exit status that a shell would give.
func (e *ExecError) Status() int {
	if errors.Is(e.err, unix.ENOENT) {
		return 127
	}
	return 126
}

func (e *ExecError) Error() string {
	if errors.Is(e.err, unix.ENOENT) && !strings.Contains(e.name, "/") {
		return e.name + ": command not found"
	}
	return fmt.Sprintf("%s: %v", e.name, e.err)
}

// Start starts a command with the descriptors fds, and returns its process ID.
func Start(c *wire.Command, fds []int) (int, error) {
	if err := unix.Access(c.Dir+"/.", unix.X_OK); err != nil {
		return 0, &wire.Error{Failure: wire.NoDir, Text: fmt.Sprintf("cannot enter %s in the session: %v", c.Dir, err)}
	}
	attr := &syscall.ProcAttr{Dir: c.Dir, Env: c.Env, Sys: &syscall.SysProcAttr{}}
	for i, number := range c.FDs {
		for len(attr.Files) <= number {
			attr.Files = append(attr.Files, ^uintptr(0))
		}
		attr.Files[number] = uintptr(fds[i])
	}
	switch c.Job {
	case wire.Foreground:
		attr.Sys.Foreground, attr.Sys.Ctty = true, fds[0]
	case wire.OwnGroup:
		attr.Sys.Setpgid = true
	case wire.OwnSession, wire.OwnTerminal:
		attr.Sys.Setsid, attr.Sys.Setctty = true, c.Job == wire.OwnTerminal
	}
	path, err := lookPath(c)
	if err != nil {
		return 0, &ExecError{c.Argv[0], err}
	}
	pid, err := syscall.ForkExec(path, c.Argv, attr)
	if errors.Is(err, unix.ENOEXEC) { // As execvp(3) does, give a script without a #! line to the shell.
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, c.Argv[1:]...), attr)
	}
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.EBADF) { // dup3 gives EBADF for a number above the limit.
		return 0, os.NewSyscallError("fork", unix.EMFILE)
	} else if err != nil {
		return 0, &ExecError{c.Argv[0], err}
	}
	return pid, nil
}

// lookPath is like exec.LookPath, but uses the command's PATH and directory, not the supervisor's.
func lookPath(c *wire.Command) (string, error) {
	name := c.Argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	if i := slices.IndexFunc(c.Env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") }); i >= 0 {
		search = strings.TrimPrefix(c.Env[i], "PATH=")
	}
	failure := unix.ENOENT
	for dir := range strings.SplitSeq(search, ":") {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.Dir, dir)
		}
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			if unix.Access(path, unix.X_OK) == nil {
				return path, nil
			}
			failure = unix.EACCES
		}
	}
	return "", failure
}
