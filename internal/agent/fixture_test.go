package agent

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestStoredLedger(t *testing.T) {
	l, err := ledgerFormat().Read(testenv.StoredFile(t, "state/workspaces/*/sessions/*/shared"))
	seen, want := l.Files["/mnt/.claude/.credentials.json"], digestOf([]byte(`{"login":"first"}`+"\n"))
	if err != nil || seen.Head != want || seen.Real != want {
		t.Errorf("read %+v, %v; want the first login on both sides", l, err)
	}
}
