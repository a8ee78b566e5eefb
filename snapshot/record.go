package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	recordName    = "area.json"
	recordVersion = 1
)

// A areaRecord describes a btrfs, ZFS or copy area. It is written last, so an area that has one is whole.
type areaRecord struct {
	Version int `json:"version"`
	// Since is a time later than every change before the area was made, and no later than any after.
	Since int64 `json:"since"`
	// Depth is how many directories Root lies below the top of the subvolume or dataset that was snapshotted.
	Depth int `json:"depth,omitempty"`
	// Below is the path of Root relative to that top when the area was made. If it is empty, the last
	// Depth names of Root's present path are used.
	Below []byte `json:"below,omitempty"`
	// Held is how many bytes of disk a copy took.
	Held int64 `json:"held,omitempty"`
	// Snapshot is the ZFS snapshot that is the base, and Clone the dataset that is the head, if any.
	Snapshot string `json:"snapshot,omitempty"`
	Clone    string `json:"clone,omitempty"`
}

func (r areaRecord) write(dir tree.Path) error {
	r.Version = recordVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return writeDurably(dir.Join(recordName), data)
}

func readRecord(dir tree.Path) (areaRecord, error) {
	var r areaRecord
	data, err := os.ReadFile(string(dir.Join(recordName)))
	if errors.Is(err, fs.ErrNotExist) {
		return r, hint.New(fmt.Sprintf("the session's data in %s is missing or unfinished", dir),
			"mount its filesystem again, or discard the session")
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, hint.With(fmt.Errorf("%s is damaged: %w", dir.Join(recordName), err), "discard the session")
	}
	if r.Version > recordVersion {
		return r, hint.New(fmt.Sprintf("%s has format %d, which is newer than this program", dir.Join(recordName), r.Version), "upgrade wouldbe")
	}
	return r, nil
}

// top returns the real directory that was snapshotted.
func (r areaRecord) top(root tree.Path) tree.Path {
	for range r.Depth {
		root = root.Dir()
	}
	return root
}

func depthBelow(p, top tree.Path) (depth int) {
	for ; p.Below(top); p = p.Dir() {
		depth++
	}
	return depth
}

// writeDurably makes a file that is whole or absent after a power loss.
func writeDurably(p tree.Path, data []byte) error {
	d, err := tree.OpenDir(p.Dir())
	if err != nil {
		return err
	}
	defer d.Close()
	aside := p + ".new"
	err = os.WriteFile(string(aside), data, 0o600)
	if err == nil {
		err = d.Sync(aside.Base())
	}
	if err == nil {
		err = os.Rename(string(aside), string(p))
	}
	if err != nil {
		return err
	}
	return d.Sync(".")
}
