package base

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestStoredUnreadSaves(t *testing.T) {
	// The key is that of /mnt/saves.
	u, err := unreadFormat.Read(testenv.StoredFile(t, "state/workspaces/4824d7868a1d11a3/sessions/*/unread"))
	if err != nil || u.Run != 2 || u.End == 0 {
		t.Fatalf("read %+v, %v; want the list of the second run", u, err)
	}
	if save := u.Saves["/mnt/saves/between"]; save.Stamp.Size != 164 || save.Read || save.Overwritten {
		t.Errorf("read %+v; want an untouched save of 164 bytes", u.Saves)
	}
}
