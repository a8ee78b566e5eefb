package qemu

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxOutput is how much of a program's latest output is kept.
const maxOutput = 32 << 10

// A Process is QEMU or virtiofsd.
type Process struct {
	cmd    *exec.Cmd
	output tail
	exited chan struct{}
	// aborted holds the reason that Abort was given.
	aborted atomic.Pointer[error]
}

// Exited is closed once the process has ended and all its output has been read.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Kill ends the process, and waits for that.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended by itself.
	<-p.exited
}

// Status says how a process that has exited did so.
func (p *Process) Status() *os.ProcessState { return p.cmd.ProcessState }

// Output returns the latest lines that are not blank. QEMU's include the guest's console, and may hold any bytes.
func (p *Process) Output() []string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return strings.FieldsFunc(p.output.latest.String(), func(r rune) bool { return r == '\n' || r == '\r' })
}

// LastLine returns the last line of Output, or "".
func (p *Process) LastLine() string {
	if lines := p.Output(); len(lines) > 0 {
		return lines[len(lines)-1]
	}
	return ""
}

type tail struct {
	mu     sync.Mutex
	latest bytes.Buffer
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest.Write(p)
	t.latest.Next(max(0, t.latest.Len()-maxOutput))
	return len(p), nil
}

// start starts a program that serves files, and closes its ExtraFiles. It gets no environment, since variables can make
// it load code from places that the guest can write.
func start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = []string{}, "/", &p.output, &p.output, time.Second
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = unix.SIGKILL
	started := make(chan error)
	go func() {
		// The filter belongs to this thread, which ends with the goroutine because it stays locked.
		runtime.LockOSThread()
		err := ignoreOwners()
		if err == nil {
			err = cmd.Start()
		}
		if started <- err; err == nil {
			_ = cmd.Wait() // Status has the outcome.
			close(p.exited)
		}
	}()
	err := <-started
	for _, f := range cmd.ExtraFiles {
		f.Close()
	}
	return p, err
}

// withRightsOverOwnFiles puts a program in a user namespace where it may do to the user's files what root may.
// The guest's kernel checks permissions, and its root expects to pass. virtiofsd does not start without all of these.
func withRightsOverOwnFiles() *syscall.SysProcAttr {
	ids := 1
	if os.Geteuid() == 0 {
		ids = 1 << 16
	}
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: ids}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: ids}},
		AmbientCaps: []uintptr{unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID},
	}
}

// ignoreOwners makes the calls that change a process's user or a file's owner succeed and do nothing, in this thread
// and its children. So whoever makes a file in the guest, it is the user's on the host.
//
// syncfs is among them because the guest asks for it at each pause, and it would wait for all of the host's unrelated writes.
func ignoreOwners() error {
	calls := append(oldOwnerCalls(), unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETGROUPS, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SYNCFS)
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // This loads the call's number.
	for i, call := range calls {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jt: uint8(len(calls) - i)})
	}
	const succeed = unix.SECCOMP_RET_ERRNO // The error number is 0.
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: unix.BPF_RET, K: succeed})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
