package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// OwnMounts gives a test binary that runs as root a mount namespace of its own. Call it from
// TestMain. Root's sessions capture every mount, so those of another package's tests, which run
// at the same time, would otherwise hold on to a Disk and see it fail.
func OwnMounts() {
	const mark = "WOULDBE_TEST_OWN_MOUNTS"
	if os.Geteuid() != 0 || os.Getenv(mark) != "" {
		return
	}
	self, err := os.Executable()
	if err == nil {
		cmd := exec.Command(self, os.Args[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, append(os.Environ(), mark+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
		err = cmd.Run()
	}
	switch _, failed := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		os.Exit(0)
	case errors.Is(err, syscall.EPERM):
		return // a container's root, who cannot mount a Disk either
	case !failed:
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

// DefaultSignals lets the programs that a test starts die of SIGHUP and SIGINT. Call it from
// TestMain. Under nohup, or in a script's background, they would inherit those signals ignored.
func DefaultSignals() {
	for _, each := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(each) {
			// A handler that drops them does the same for us, and is not inherited.
			signal.Notify(make(chan os.Signal, 1), each)
		}
	}
}
