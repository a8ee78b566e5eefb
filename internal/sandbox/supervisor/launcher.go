package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A launcher is a thread that has given up everything that commands must not have. Capabilities,
// seccomp and Landlock belong to a thread and pass to its children, so no second exec is needed.
type launcher struct {
	jobs     chan func()
	ready    chan error
	listener int
}

func startLauncher(config wire.Config, warn func(string)) *launcher {
	l := &launcher{jobs: make(chan func()), ready: make(chan error, 1)}
	go l.run(config, warn)
	return l
}

func (l *launcher) run(config wire.Config, warn func(string)) {
	runtime.LockOSThread()
	var err error
	l.listener, err = restrictThread(config, warn)
	l.ready <- err
	for job := range l.jobs {
		job()
	}
}

// wait returns the seccomp listener, or -1, once the thread is restricted.
func (l *launcher) wait() (int, error) {
	err := <-l.ready
	return l.listener, err
}

func (l *launcher) launch(c *wire.Command, fds []int) (pid int, err error) {
	done := make(chan struct{})
	l.jobs <- func() {
		pid, err = spawn(c, fds)
		close(done)
	}
	<-done
	return pid, err
}

// An execError says that a command cannot be run. It counts as the command's failure, not the sandbox's.
type execError struct {
	name string
	err  error
}

func (e *execError) status() int {
	if errors.Is(e.err, unix.ENOENT) {
		return 127
	}
	return 126
}

func (e *execError) Error() string {
	if errors.Is(e.err, unix.ENOENT) && !strings.Contains(e.name, "/") {
		return e.name + ": command not found"
	}
	return fmt.Sprintf("%s: %v", e.name, e.err)
}

func spawn(c *wire.Command, fds []int) (int, error) {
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
	case wire.OwnSession, wire.OwnTerminal:
		attr.Sys.Setsid, attr.Sys.Setctty = true, c.Job == wire.OwnTerminal
	}
	path, err := lookPath(c)
	if err != nil {
		return 0, &execError{c.Argv[0], err}
	}
	pid, err := syscall.ForkExec(path, c.Argv, attr)
	if errors.Is(err, unix.ENOEXEC) { // As execvp(3) does, give a script without a #! line to the shell.
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, c.Argv[1:]...), attr)
	}
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.EBADF) { // dup3 gives EBADF for a number above the limit.
		return 0, os.NewSyscallError("fork", unix.EMFILE)
	} else if err != nil {
		return 0, &execError{c.Argv[0], err}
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
	if i := slices.IndexFunc(c.Env, isVariable("PATH")); i >= 0 {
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

func isVariable(name string) func(string) bool {
	return func(variable string) bool { return strings.HasPrefix(variable, name+"=") }
}

func withVariable(env []string, name, value string) []string {
	return append(slices.DeleteFunc(env, isVariable(name)), name+"="+value)
}
