package base

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Where a directory holds a mount, each one beside it gets an overlay, and so a twin in the layer.
func TestMountPointThatTheUserRemovesIsNotTheCommandsAddition(t *testing.T) {
	dir := testenv.Dir(t)
	l := Open(dir, blob.Open(dir+"/blobs"))
	const start = 100
	for name, born := range map[string]int64{"mount point": start - 1, "made by the command": start} {
		head := tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: 0o755, Ctime: born}}
		touch := snapshot.Touch{Path: tree.Path(dir).Join(name), Head: head}
		run := Run{Start: start, Stopped: true, History: OpenHistory(dir, nil), Scratch: func(tree.Path) bool { return false }}
		if err := l.Capture(t.Context(), []snapshot.Touch{touch}, run); err != nil {
			t.Fatal(err)
		}
		if got := l.Get(touch.Path).hasDir(); got != (born < start) {
			t.Errorf("%s: its base is a directory: %t", name, got)
		}
	}
}
