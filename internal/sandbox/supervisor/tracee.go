package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A tracee is a thread that the supervisor makes call chdir, as a debugger would, and then leaves as it
// was. All of its methods must be called on one thread.
type tracee struct {
	tid int
	// ended is the tracee's status, if it died while it was traced.
	ended *unix.WaitStatus
	// syscallAddress is the address of a system call instruction in the tracee's memory.
	syscallAddress uint64
	saved          unix.PtraceRegs
}

const syscallStop = unix.SIGTRAP | 0x80

func (t *tracee) ptrace(request int, addr uintptr, data unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t.tid), addr, uintptr(data), 0, 0); errno != 0 {
		return os.NewSyscallError("ptrace", errno)
	}
	return nil
}

func (t *tracee) registers(request int, regs *unix.PtraceRegs) error {
	const general, size = 1, uint64(unsafe.Sizeof(*regs)) // NT_PRSTATUS
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(regs)), Len: size}
	if err := t.ptrace(request, general, unsafe.Pointer(&vector)); err != nil || vector.Len == size {
		return err
	}
	return errors.New("it is a 32-bit program")
}

// chdir makes the thread change its working directory to dir. The thread may be waiting for the
// supervisor's answer to a trapped call, so chdir calls release as soon as the thread is sure to stop.
func (t *tracee) chdir(dir string, release func()) (err error) {
	if t.syscallAddress, err = t.findSyscallInstruction(); err != nil {
		return err
	}
	if err := unix.PtraceSeize(t.tid); err != nil {
		return os.NewSyscallError("ptrace", err)
	}
	if err := unix.PtraceInterrupt(t.tid); err != nil {
		return os.NewSyscallError("ptrace", err)
	}
	release()
	if err := t.awaitInterrupt(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unix.PtraceDetach(t.tid)) }()
	mask, all := uint64(0), ^uint64(0)
	err = errors.Join(unix.PtraceSetOptions(t.tid, unix.PTRACE_O_TRACESYSGOOD),
		t.registers(unix.PTRACE_GETREGSET, &t.saved), t.ptrace(unix.PTRACE_GETSIGMASK, 8, unsafe.Pointer(&mask)))
	if err != nil {
		return err
	}
	if err = t.ptrace(unix.PTRACE_SETSIGMASK, 8, unsafe.Pointer(&all)); err == nil {
		err = t.callChdir(dir)
	}
	// Bring the thread back to the kind of stop in which it was found. Only from there does the kernel
	// restart the call that the thread was in.
	return errors.Join(err, unix.PtraceInterrupt(t.tid), unix.PtraceCont(t.tid, 0), t.awaitInterrupt(),
		t.registers(unix.PTRACE_SETREGSET, &t.saved), t.ptrace(unix.PTRACE_SETSIGMASK, 8, unsafe.Pointer(&mask)))
}

func (t *tracee) callChdir(dir string) error {
	path := append([]byte(dir), 0)
	size := uint64(len(path))
	page, err := t.call(unix.SYS_MMAP, [6]uint64{0, size, unix.PROT_READ | unix.PROT_WRITE, unix.MAP_PRIVATE | unix.MAP_ANONYMOUS, ^uint64(0)})
	if err != nil {
		return err
	}
	if _, err = unix.PtracePokeData(t.tid, uintptr(page), path); err == nil {
		_, err = t.call(unix.SYS_CHDIR, [6]uint64{page})
	}
	_, unmapErr := t.call(unix.SYS_MUNMAP, [6]uint64{page, size})
	return errors.Join(err, unmapErr)
}

func (t *tracee) call(number uint64, args [6]uint64) (uint64, error) {
	regs := t.saved
	prepareCall(&regs, t.syscallAddress, number, args)
	if err := t.registers(unix.PTRACE_SETREGSET, &regs); err != nil {
		return 0, err
	}
	// The thread stops twice: on entering the call and on leaving it.
	for stops, pass := 0, 0; stops < 2; {
		if err := unix.PtraceSyscall(t.tid, pass); err != nil {
			return 0, os.NewSyscallError("ptrace", err)
		}
		status, err := t.await()
		if err != nil {
			return 0, err
		}
		if pass = 0; status.StopSignal() == syscallStop {
			stops++
		} else if !isEventStop(status) {
			pass = int(status.StopSignal())
		}
	}
	if err := t.registers(unix.PTRACE_GETREGSET, &regs); err != nil {
		return 0, err
	}
	const maxErrno = 4095
	if result := callResult(&regs); -result > maxErrno || result == 0 {
		return result, nil
	}
	return 0, unix.Errno(-callResult(&regs))
}

func isEventStop(status unix.WaitStatus) bool { return status>>16 == unix.PTRACE_EVENT_STOP }

// awaitInterrupt waits for the stop that PtraceInterrupt asked for. It delivers any signal that
// stops the thread first.
func (t *tracee) awaitInterrupt() error {
	for {
		status, err := t.await()
		if err != nil || isEventStop(status) {
			return err
		}
		if err := errors.Join(unix.PtraceInterrupt(t.tid), unix.PtraceCont(t.tid, int(status.StopSignal()))); err != nil {
			return err
		}
	}
}

// await waits for the thread to stop. It gives up after a while, because the thread may be waiting
// for another thread that is waiting for the supervisor.
func (t *tracee) await() (unix.WaitStatus, error) {
	const patience = 10 * time.Second
	for start := time.Now(); t.ended == nil && time.Since(start) < patience; time.Sleep(50*time.Microsecond + time.Since(start)/8) {
		var status unix.WaitStatus
		pid, err := unix.Wait4(t.tid, &status, unix.WNOHANG|unix.WALL, nil)
		switch {
		case err != nil:
			return 0, os.NewSyscallError("wait", err)
		case pid > 0 && status.Stopped():
			return status, nil
		case pid > 0:
			t.ended = &status
		}
	}
	return 0, errors.New("it did not stop")
}

// findSyscallInstruction returns the address of a system call instruction in the vDSO, the code that
// the kernel maps into every process.
func (t *tracee) findSyscallInstruction() (uint64, error) {
	maps, err := os.ReadFile(procPath(t.tid, "maps"))
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(maps)) {
		var start, end uint64
		if !strings.HasSuffix(line, " [vdso]\n") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err != nil {
			return 0, err
		}
		code := make([]byte, min(end-start, 1<<20))
		local := []unix.Iovec{{Base: &code[0], Len: uint64(len(code))}}
		if _, err := unix.ProcessVMReadv(t.tid, local, []unix.RemoteIovec{{Base: uintptr(start), Len: len(code)}}, 0); err != nil {
			return 0, os.NewSyscallError("process_vm_readv", err)
		}
		for i := 0; i < len(code); i += instructionAlignment {
			if bytes.HasPrefix(code[i:], []byte(syscallInstruction)) {
				return start + uint64(i), nil
			}
		}
	}
	return 0, errors.New("it has no vDSO")
}
