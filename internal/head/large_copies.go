package head

import (
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// WarnAboutCopies names, once, each large file that overlayfs had to copy during this run because it
// was opened for writing.
func WarnAboutCopies(h *Head, touched [][]snapshot.Touch) {
	for i, touches := range touched {
		for _, t := range touches {
			copiedThisRun := t.CopiedUp && t.Head.Btime >= h.meta.Start
			if !copiedThisRun || t.Head.Size < risk.Large {
				continue
			}
			if h.cache.warnedAbout[t.Path] || disk.Reflinks(t.Path.Dir(), h.Areas[i].Dir) {
				continue
			}
			h.cache.warnedAbout[t.Path] = true
			h.Workspace.Notify("%s (%s) was copied because it was opened for writing; on btrfs or XFS that is free, and --pass avoids it",
				text.Quote(h.Workspace.DisplayPath(t.Path)), text.Size(t.Head.Size))
		}
	}
}
