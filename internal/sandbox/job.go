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
	// ownGroup means that the command has a process group of its own, to which this process gives the terminal.
	ownGroup bool
	// group is the process group to which this process last gave the terminal, or 0.
	group int
	// hadTerminal means that this job was in the foreground when the command last started or continued.
	hadTerminal bool
	modes       *unix.Termios
}

func foregroundGroup(tty int) int {
	group, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return int(group)
}

func isForeground(f *os.File) bool { return f != nil && foregroundGroup(int(f.Fd())) == unix.Getpgrp() }

// firstJob says how the sandbox's first command relates to the terminal. A command that has the terminal
// to itself gets a process group of its own: the host's group has no number in the sandbox's pid namespace,
// and a shell that cannot name its group fails at job control. A command in a pipeline stays in the host's
// group, so that the pipeline's other commands keep the terminal.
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

// newJob returns nil if this process has no controlling terminal.
func newJob(kind wire.Job) *job {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	j := &job{tty: tty, ownGroup: kind == wire.Foreground, hadTerminal: foregroundGroup(tty) == unix.Getpgrp()}
	if modes, err := unix.IoctlGetTermios(tty, unix.TCGETS); err == nil && j.hadTerminal && j.ownGroup {
		j.modes = modes
	}
	return j
}

// withSignalBlocked runs f on a thread that has sig blocked.
func withSignalBlocked(sig unix.Signal, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var set, old unix.Sigset_t
	set.Val[0] = 1 << (sig - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &set, &old); err != nil {
		return err
	}
	return errors.Join(f(), unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil))
}

// giveTerminal puts a process group in the foreground. It does nothing if the terminal has hung up or the group is gone.
func (j *job) giveTerminal(group int) error {
	err := withSignalBlocked(unix.SIGTTOU, func() error { return unix.IoctlSetPointerInt(j.tty, unix.TIOCSPGRP, group) })
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.ENOTTY) || errors.Is(err, unix.ESRCH) {
		return nil
	}
	return err
}

// suspend stops this process's group with the signal that stopped the command, so that the user's shell
// notices. It returns when the group is continued.
func (j *job) suspend(sig unix.Signal) error {
	ours, current := unix.Getpgrp(), foregroundGroup(j.tty)
	if j.ownGroup && j.hadTerminal && current != ours {
		j.group = current
	}
	// The shell's fg does not signal a job that is running. So the first sign of an fg may be that the
	// command is stopped for using the terminal while this process has it. Then there is no need to stop.
	wantsTerminal := sig == unix.SIGTTIN || sig == unix.SIGTTOU
	broughtToForeground := wantsTerminal && current == ours
	if !broughtToForeground {
		if sig == unix.SIGSTOP {
			sig = unix.SIGTSTP // Unlike SIGSTOP, SIGTSTP is ignored if no shell is there to continue the group.
		}
		// The signal to this thread stops the process before withSignalBlocked returns. SIGCONT then
		// discards this process's copy of the signal to the group, so it does not stop twice.
		err := withSignalBlocked(sig, func() error {
			return errors.Join(unix.Tgkill(unix.Getpid(), unix.Gettid(), sig), unix.Kill(0, sig))
		})
		if err != nil {
			return err
		}
	}
	current = foregroundGroup(j.tty)
	j.hadTerminal = current == ours || current == j.group
	if current == ours && j.group > 0 {
		return j.giveTerminal(j.group)
	}
	return nil
}

// finish takes the terminal back, from the command or from a shell inside that died holding it.
// After a command that was killed, it also restores the terminal's modes.
func (j *job) finish(killed bool) error {
	defer unix.Close(j.tty)
	current := foregroundGroup(j.tty)
	if !j.hadTerminal || current <= 0 || current == unix.Getpgrp() {
		return nil
	}
	if !j.ownGroup && unix.Kill(-current, 0) == nil {
		return nil // The user has put us in the background.
	}
	err := j.giveTerminal(unix.Getpgrp())
	if err == nil && killed && j.modes != nil {
		err = unix.IoctlSetTermios(j.tty, unix.TCSETS, j.modes)
	}
	return os.NewSyscallError("taking back the terminal", err)
}
