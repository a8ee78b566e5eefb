//go:build faults

package crash_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// sessionDirs lists the directories of the sessions, with those that are being removed.
func (w *world) sessionDirs() (dirs []string) {
	for _, pattern := range []string{"/workspaces/*/sessions/*", "/workspaces/*/removed-*"} {
		found, err := filepath.Glob(w.state + pattern)
		must(w.t, err)
		dirs = append(dirs, found...)
	}
	return dirs
}

// A process that waits for a session's lock, such as the janitor, makes the lock file at every try.
func TestNobodyCanLockASessionThatIsBeingRemoved(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	w.run("s", "true")
	if w.interrupt("commit", "removing", fmt.Sprintf("! touch '%s/lock'", w.sessionDirs()[0])) == "" {
		t.Fatal("the session was not removed")
	}
	if left := w.sessionDirs(); left != nil {
		t.Errorf("these are left: %q", left)
	}
}

func TestCollectorFinishesARemoval(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	w.run("s", "true")
	w.interrupt("commit", "removing", "")
	if w.sessionDirs() == nil {
		t.Fatal("the removal was not cut short")
	}
	w.do("gc")
	if left := w.sessionDirs(); left != nil {
		t.Errorf("these are left: %q", left)
	}
}

func TestSessionEndsWhileItIsSynced(t *testing.T) {
	w := plainSite(t, "overlay").world(t)
	w.run("s", "true")
	commit := "WOULDBE_FAULT= '" + strings.Join(w.victim("commit").Args, "' '") + "'"
	gc := w.victim("gc", "WOULDBE_FAULT=syncing", "WOULDBE_FAULT_RUN="+commit)
	if out, err := gc.CombinedOutput(); err != nil {
		t.Fatalf("gc: %v\n%s", err, out)
	}
	if left := w.sessionDirs(); left != nil {
		t.Errorf("these are left: %q", left)
	}
}
