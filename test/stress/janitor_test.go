package stress

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

func (u user) janitors() (n int) {
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range processes {
		if argv, _ := os.ReadFile(path); strings.HasPrefix(string(argv), "wouldbe-janitor\x00"+u.home) {
			n++
		}
	}
	return n
}

// Holding the lock stands for a collection that takes long.
func TestJanitorsDoNotPileUp(t *testing.T) {
	u := newUser(t)
	u.do(binary, "run", "-y", "--", "touch", "first")
	lock, err := store.Lock(t.Context(), u.home+"/.local/state/wouldbe/gc", nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 5 {
		u.do(binary, "run", "-y", "--", "touch", fmt.Sprint(i))
	}
	for deadline := time.Now().Add(time.Minute); u.janitors() > 1 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	if n := u.janitors(); n != 1 {
		t.Errorf("%d janitors wait, want 1", n)
	}
	lock.Close()
	u.leavesNothing()
}
