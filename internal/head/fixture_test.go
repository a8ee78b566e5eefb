package head

import (
	"slices"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestStoredWait(t *testing.T) {
	w, err := waitFormat.Read(testenv.StoredFile(t, "state/workspaces/*/sessions/*/waiting"))
	hasTimes := !w.RunBegan.IsZero() && w.Since.After(w.RunBegan)
	if err != nil || w.Reason != "it has finished its turn" || !hasTimes {
		t.Errorf("read %+v, %v; want the end of a turn", w, err)
	}
}

func TestStoredNeighbours(t *testing.T) {
	// The key is that of /mnt/saves.
	all, err := neighboursFormat.Read(testenv.StoredFile(t, "state/workspaces/4824d7868a1d11a3/sessions/*/neighbours"))
	got, want := all["/mnt/saves"], []string{"between", "during", "edited", "name", "renamed", "twin"}
	if err != nil || got.Mtime == 0 || !slices.Equal(slices.Sorted(slices.Values(got.Names)), want) {
		t.Errorf("read %+v, %v; want %q", all, err, want)
	}
}
