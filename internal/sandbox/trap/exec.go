package trap

import (
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ProgramJudge decides which programs may run.
type ProgramJudge interface {
	// HasRules lets the listener skip reading a call.
	HasRules() bool
	// Stop returns nil for a call that may go on. Otherwise it returns a function that may wait, and then returns why
	// the program must not run, or "".
	Stop(Exec) (verdict func() (refusal string))
}

// An Exec is an attempt to run a program.
type Exec struct {
	// Path and Dir lead to the file and to the caller's working directory, from this process.
	Path, Dir string
	Argv      []string
	Thread    int
	// IsWaiting reports whether the caller is still in the call.
	IsWaiting func() bool
}

func (l *Listener) exec(c caller, o operand, vector uint64) unix.Errno {
	if l.Traces {
		l.traceExec(c, o, vector)
	}
	if l.Programs == nil || !l.Programs.HasRules() {
		return 0
	}
	path, ok := c.path(o)
	if !ok {
		return 0
	}
	verdict := l.Programs.Stop(Exec{
		Path: path, Dir: "/proc/" + strconv.Itoa(c.tid) + "/cwd", Argv: c.arguments(vector), Thread: c.tid,
		IsWaiting: func() bool { return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.callID)) == nil },
	})
	if verdict == nil {
		return 0
	}
	go func() {
		var errno unix.Errno
		// With EACCES, execvp(3) would go on to search the rest of PATH.
		if verdict() != "" {
			errno = unix.EPERM
		}
		_ = l.answer(c.callID, errno) // If the listener has broken, Serve reports that.
	}()
	return alreadyAnswered
}
