package oplog

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
)

// RunJanitorIfAsked does the janitor's work and exits, if this process was started as one.
func RunJanitorIfAsked() {
	h, isJanitor := head.JanitorsSession()
	if !isJanitor {
		return
	}
	closeInheritedFiles()
	_ = unix.Setpriority(unix.PRIO_PGRP, 0, 10) // it only matters to other programs' speed
	if h != nil {
		// Nobody is there to tell of an error. `wouldbe gc` does the same work, and reports.
		ctx := context.Background()
		_ = h.Sync(ctx)
		_ = collectInTurn(ctx, h.Workspace)
	}
	os.Exit(0)
}

// closeInheritedFiles lets go of the descriptors from the user's shell. Whoever reads such a pipe would
// otherwise wait for the janitor.
func closeInheritedFiles() {
	fds, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range fds {
		fd := disk.ReadInt(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		inherited := err == nil && flags&unix.FD_CLOEXEC == 0
		if fd > 2 && inherited {
			unix.Close(fd)
		}
	}
}
