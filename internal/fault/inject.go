//go:build faults

// Package fault marks the moments at which tests crash the program.
package fault

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
)

var passed atomic.Int64

// Point kills the process if WOULDBE_FAULT is this point's name, or its number counting from 1.
// If WOULDBE_FAULT_RUN is set, it runs that shell command instead, and carries on.
func Point(name string) {
	if want := os.Getenv("WOULDBE_FAULT"); want != strconv.FormatInt(passed.Add(1), 10) && want != name {
		return
	}
	fmt.Fprintln(os.Stderr, "fault at", name)
	if script := os.Getenv("WOULDBE_FAULT_RUN"); script != "" {
		if err := exec.Command("sh", "-c", script).Run(); err != nil {
			panic(err)
		}
		return
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

// SkipSync reports whether WOULDBE_SKIP_SYNC names this sync.
func SkipSync(name string) bool { return os.Getenv("WOULDBE_SKIP_SYNC") == name }

// Boot returns WOULDBE_FAULT_BOOT, which is added to the boot's ID.
func Boot() string { return os.Getenv("WOULDBE_FAULT_BOOT") }
