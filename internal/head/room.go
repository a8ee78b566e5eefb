package head

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// CheckRoomForAmendments refuses amendments whose files do not fit in the head. Once they were
// stored, the session could not be used again until somebody had made room.
func CheckRoomForAmendments(h *Head, amendments []Amendment) error {
	needed := map[*Area]int64{}
	for _, a := range amendments {
		movesBack := SetAsideFor(a.Head.Ref.File) != 0 && !h.Running
		if a.Action == SetVersion && !movesBack {
			needed[h.AreaOf(a.Record.Path)] += a.Head.Entry.Size
		}
	}
	for a, size := range needed {
		if a != nil && size > disk.WorkingBytes/8 && !disk.FitsCopy(a.Dir, size) {
			return hint.With(fmt.Errorf("the session needs %s more: %w; nothing was changed", text.Size(size), unix.ENOSPC), disk.HowToMakeRoom)
		}
	}
	return nil
}
