package head

import (
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// A Wait is an agent's word that it is waiting for the user. Its field names are stored.
type Wait struct {
	// Reason comes from the session, and is not to be trusted.
	Reason string
	Since  time.Time
	// RunBegan ties the wait to one run, so that what a killed run leaves does not count in the next.
	RunBegan time.Time
}

var waitFormat = store.Format[Wait]{Name: "waiting", Version: 1}

// maxReason is the length in bytes at which a reason is cut.
const maxReason = 400

// SetWaiting stores why the running command is waiting for the user or, for "", that it is working again.
// A new reason for a wait that goes on keeps its Since.
func SetWaiting(h *Handle, reason string) error {
	path := h.Dir.WaitingFile()
	if reason == "" {
		return disk.RemoveIfThere(path)
	}
	if len(reason) > maxReason {
		reason = strings.ToValidUTF8(reason[:maxReason], "") + "…"
	}
	run, running := LastRun(h)
	wait, isWaiting := Waiting(h, run)
	if !running || wait.Reason == reason {
		return nil
	}
	if wait.Reason = reason; !isWaiting {
		wait.Since, wait.RunBegan = time.Now(), run.Began
	}
	return waitFormat.Write(string(path), wait)
}

// Waiting returns what SetWaiting has stored during a run, if that still holds.
func Waiting(h *Handle, run RunRecord) (Wait, bool) {
	wait, err := waitFormat.Read(string(h.Dir.WaitingFile()))
	if err != nil || !wait.RunBegan.Equal(run.Began) {
		return Wait{}, false
	}
	return wait, true
}
