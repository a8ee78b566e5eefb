package runner

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestStoredPorts(t *testing.T) {
	l, err := portsFormat.Read(testenv.StoredFile(t, "state/workspaces/*/sessions/*/ports"))
	if err != nil || l.RunBegan.IsZero() {
		t.Fatalf("read %+v, %v; want the list of a run", l, err)
	}
	if len(l.Ports) != 1 || l.Ports[0] != (Port{Session: 8080, Host: 18080}) {
		t.Errorf("read %+v; want 8080 at 18080", l)
	}
}
