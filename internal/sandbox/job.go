package sandbox

import (
	"errors"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A job keeps the user's shell in step with a command that shares our terminal.
type job struct {
	tty int
	// lends means that the command has a process group of its own, to which we lend the terminal.
	lends bool
	// group is the process group that last had the terminal from us, or 0.
	group int
	// held means that the terminal was ours when the command last started or continued.
	held  bool
	modes *unix.Termios
}

func foregroundGroup(tty int) int {
	group, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return int(group)
}

func isForeground(f *os.File) bool { return f != nil && foregroundGroup(int(f.Fd())) == unix.Getpgrp() }

// firstJob gives a command that has the terminal to itself a process group of its own. Ours has no
// number in its pid namespace, and a shell that cannot name its group fails at job control. In a
// pipeline the command stays in ours, so that its neighbours keep the terminal.
func firstJob(spec *Spec) wire.Job {
	if spec.Confine == nil && isForeground(spec.Stdin) && isForeground(spec.Stdout) {
		return wire.Foreground
	}
	return wire.SharedGroup
}

// terminalPath returns the device of the first stream that is a terminal, or "".
func terminalPath(spec *Spec) string {
	for _, stream := range []*os.File{spec.Stdin, spec.Stdout, spec.Stderr} {
		if isTerminal(stream) {
			if path, err := os.Readlink(wire.FDPath(int(stream.Fd()))); err == nil && strings.HasPrefix(path, "/dev/") {
				return path
			}
		}
	}
	return ""
}

func isTerminal(f *os.File) bool {
	if f == nil {
		return false
	}
	_, err := unix.IoctlGetTermios(int(f.Fd()), unix.TCGETS)
	return err == nil
}

// newJob returns nil if we have no controlling terminal.
func newJob(kind wire.Job) *job {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	j := &job{tty: tty, lends: kind == wire.Foreground, held: foregroundGroup(tty) == unix.Getpgrp()}
	if modes, err := unix.IoctlGetTermios(tty, unix.TCGETS); err == nil && j.held && j.lends {
		j.modes = modes
	}
	return j
}

// blocking runs f on a thread that has sig blocked.
func blocking(sig unix.Signal, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var set, old unix.Sigset_t
	set.Val[0] = 1 << (sig - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &set, &old); err != nil {
		return err
	}
	return errors.Join(f(), unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil))
}

// give does nothing if the terminal has hung up or the group is gone.
func (j *job) give(group int) error {
	err := blocking(unix.SIGTTOU, func() error { return unix.IoctlSetPointerInt(j.tty, unix.TIOCSPGRP, group) })
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.ENOTTY) || errors.Is(err, unix.ESRCH) {
		return nil
	}
	return err
}

// suspend stops our own process group as the command was stopped, so that the shell notices, and
// returns when it is continued.
func (j *job) suspend(sig unix.Signal) error {
	ours, current := unix.Getpgrp(), foregroundGroup(j.tty)
	if j.lends && j.held && current != ours {
		j.group = current
	}
	// The shell's fg does not signal a job that is running, so the command finds out by being stopped.
	if wantsTerminal := sig == unix.SIGTTIN || sig == unix.SIGTTOU; !wantsTerminal || current != ours {
		if sig == unix.SIGSTOP {
			sig = unix.SIGTSTP // This one is ignored if no shell is there to continue us.
		}
		// The signal to this thread stops it before blocking returns. SIGCONT discards the other.
		err := blocking(sig, func() error {
			return errors.Join(unix.Tgkill(unix.Getpid(), unix.Gettid(), sig), unix.Kill(0, sig))
		})
		if err != nil {
			return err
		}
	}
	current = foregroundGroup(j.tty)
	j.held = current == ours || current == j.group
	if current == ours && j.group > 0 {
		return j.give(j.group)
	}
	return nil
}

// finish takes the terminal back, from the command or from a shell inside that died holding it.
// After a command that was killed, it also restores the terminal's modes.
func (j *job) finish(killed bool) error {
	defer unix.Close(j.tty)
	current := foregroundGroup(j.tty)
	if !j.held || current <= 0 || current == unix.Getpgrp() {
		return nil
	}
	if !j.lends && unix.Kill(-current, 0) == nil {
		return nil // The user has put us in the background.
	}
	err := j.give(unix.Getpgrp())
	if err == nil && killed && j.modes != nil {
		err = unix.IoctlSetTermios(j.tty, unix.TCSETS, j.modes)
	}
	return os.NewSyscallError("taking back the terminal", err)
}
