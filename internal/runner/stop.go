package runner

import (
	"context"
	"errors"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
)

// stopPatience is how long Stop waits for a run to end. The processes are killed well before that.
const stopPatience = 20 * time.Second

// recordPatience is how long a run that has begun may take to store its record, which is the next thing that it does.
const recordPatience = 3 * time.Second

// Stop ends every process of a session's run, and waits until the run is over. It does not take the session's
// lock, so nothing that holds that can keep a command alive.
func Stop(ctx context.Context, h *head.Handle) (wasRunning bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, stopPatience, hint.New(
		h.Name+" was told to end, but its wouldbe has not finished", "if that is suspended, continue it with `fg` in its terminal"))
	defer cancel()
	var told head.RunRecord
	lastNormal := time.Now()
	waitErr := clock.WaitWhile(ctx, func() bool {
		run, running := head.LastRun(h)
		wasRunning = wasRunning || running
		if !told.Began.IsZero() {
			return running && run.Began.Equal(told.Began)
		}
		if !running || !beganWithoutRecord(h, run) {
			lastNormal = time.Now()
		} else if time.Since(lastNormal) > recordPatience {
			err = hint.New(h.Name+" is being run by an earlier wouldbe, which takes no request to stop, so it is still running",
				"end its command in its terminal, or send SIGTERM to that `wouldbe run`")
		}
		// A run cannot be reached while it is starting or ending.
		if running && run.Unfinished() {
			if err = tellToEnd(h, run); err == nil {
				told = run
			} else if errors.Is(err, sandbox.ErrEnded) {
				err = nil
			}
		}
		return running && err == nil
	})
	return wasRunning, errors.Join(err, waitErr)
}

// beganWithoutRecord reports whether a running session's command has started, although the run has no record.
// The first release stores none.
func beganWithoutRecord(h *head.Handle, run head.RunRecord) bool {
	if !run.Began.IsZero() {
		return false
	}
	meta, err := h.ReadMeta()
	return err == nil && meta.Unsettled
}

func tellToEnd(h *head.Handle, run head.RunRecord) error {
	client, err := sandbox.Dial(string(h.Dir.ControlSocket()))
	if err != nil {
		return err
	}
	defer client.Close()
	// A command that has filled the disk must still be stopped.
	if err := disk.UnlessFull(head.MarkStopped(h, run)); err != nil {
		return err
	}
	return client.End()
}
