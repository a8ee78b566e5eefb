package head

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
)

// AwaitRun waits until the session is not running, and returns the record of its last run. That works even if the
// session ends with the run.
func AwaitRun(ctx context.Context, h *Handle) (RunRecord, error) {
	lock, err := os.Open(string(h.Dir.RunLock()))
	if os.IsNotExist(err) {
		return RunRecord{}, nil
	} else if err != nil {
		return RunRecord{}, err
	}
	defer lock.Close()
	if err := clock.WaitWhile(ctx, func() bool { return isLockedByRun(lock) }); err != nil {
		return RunRecord{}, err
	}
	return ReadRunRecord(lock), nil
}

func stopMarkOf(began time.Time) string { return strconv.FormatInt(began.UnixNano(), 10) }

// MarkStopped notes that the user has told a run to end.
func MarkStopped(h *Handle, run RunRecord) error {
	if WasStopped(h, run) {
		return nil
	}
	if err := disk.RemoveIfThere(h.Dir.StopMark()); err != nil {
		return err
	}
	if err := os.Symlink(stopMarkOf(run.Began), string(h.Dir.StopMark())); !os.IsExist(err) {
		return err
	}
	return nil
}

// WasStopped reports whether MarkStopped was called for a run.
func WasStopped(h *Handle, run RunRecord) bool {
	mark, _ := os.Readlink(string(h.Dir.StopMark()))
	return mark == stopMarkOf(run.Began)
}
