package guest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// commandsGroup holds what init starts. Container engines make other groups beside it. Only init is in none.
	commandsGroup = cgroupRoot + "/commands"
	// freezePatience is how long the processes may take to finish the system calls that they are in.
	freezePatience = 30 * time.Second
	// terminateGrace is how long the processes have to clean up after they are told to end.
	terminateGrace = 2 * time.Second
	// leftoverGrace is the same for those that the last command has left running.
	leftoverGrace = time.Second
)

// processes starts, freezes and thaws the guest's processes. The freezer, unlike SIGSTOP, cannot be seen by a shell.
type processes struct {
	mu sync.Mutex
	// thawed is nil unless the processes are frozen, and is closed when that ends.
	thawed   chan struct{}
	frozen   []string
	frozenAt time.Time
}

// start starts a program in a session of its own. If the processes are frozen, it first waits for the thaw: ForkExec
// would block init for as long as the new child was frozen before its exec.
func (p *processes) start(argv, env []string, files []uintptr, user *syscall.Credential) (pid int, err error) {
	for p.mu.Lock(); p.thawed != nil; p.mu.Lock() {
		thawed := p.thawed
		p.mu.Unlock()
		<-thawed
	}
	defer p.mu.Unlock()
	if err := os.MkdirAll(commandsGroup, 0o755); err != nil {
		return 0, err
	}
	group, err := os.Open(commandsGroup)
	if err != nil {
		return 0, err
	}
	defer group.Close()
	return syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Env: env, Files: files,
		Sys: &syscall.SysProcAttr{Setsid: true, Credential: user, UseCgroupFD: true, CgroupFD: int(group.Fd())},
	})
}

// freeze returns once every process but init has stopped. Even if it fails, thaw must follow.
func (p *processes) freeze() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thawed == nil {
		p.thawed = make(chan struct{})
	}
	// A process that is still running may make another group.
	for deadline := time.Now().Add(freezePatience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		switches, _ := filepath.Glob(cgroupRoot + "/*/cgroup.freeze") // The pattern is valid.
		allFrozen := true
		for _, path := range switches {
			events, err := os.ReadFile(filepath.Dir(path) + "/cgroup.events")
			if err != nil || bytes.Contains(events, []byte("frozen 1")) {
				continue // The group has been removed, or is frozen.
			}
			allFrozen = false
			if state, _ := os.ReadFile(path); string(state) == "0\n" && os.WriteFile(path, []byte("1"), 0) == nil {
				p.frozen = append(p.frozen, path)
			}
		}
		if p.frozenAt = time.Now(); allFrozen {
			return nil
		}
	}
	return fmt.Errorf("a process did not stop within %v", freezePatience)
}

// thaw continues the processes, once they have been frozen for delay.
func (p *processes) thaw(delay time.Duration) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thawed == nil {
		return nil
	}
	time.Sleep(delay - time.Since(p.frozenAt))
	for _, path := range p.frozen {
		err = errors.Join(err, os.WriteFile(path, []byte("0"), 0))
	}
	close(p.thawed)
	p.thawed, p.frozen = nil, nil
	return err
}

// endAll sends SIGTERM to every process, and SIGKILL to those that are left after grace.
func endAll(grace time.Duration) {
	// Signalling every process fails only if there is none.
	_, _ = unix.Kill(-1, unix.SIGTERM), unix.Kill(-1, unix.SIGCONT)
	if !awaitNoChildren(grace) {
		_ = unix.Kill(-1, unix.SIGKILL)
		awaitNoChildren(terminateGrace)
	}
}

// awaitNoChildren reports whether every process has ended in time. Orphans become init's children.
func awaitNoChildren(patience time.Duration) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); errors.Is(err, unix.ECHILD) {
			return true
		}
	}
	return false
}

// reapChildren collects init's children. It catches every other signal too, since init must not exit.
func reapChildren() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGCHLD, unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	for range signals {
		for pid := 1; pid > 0; {
			pid, _ = unix.Wait4(-1, nil, unix.WNOHANG, nil)
		}
	}
}

func isRunning(pid int) bool { return unix.Access("/proc/"+strconv.Itoa(pid), unix.F_OK) == nil }
