package head

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// pinRepositories keeps what an overlay's changes to a repository depend on, and the user may remove:
// the bases that give meaning to its refs, and its objects.
func pinRepositories(ctx context.Context, h *Head, touches []snapshot.Touch, run base.Run) error {
	finder := gitrepo.NewFinder(h.Workspace.GitDirs, tree.Live())
	for i, t := range touches {
		if !t.Head.IsDir() || h.Places.Scratch(t.Path) {
			continue
		} else if owner, _ := finder.Owner(t.Path); owner != t.Path {
			continue
		}
		companions, err := gitrepo.Companions(tree.Live(), t.Path)
		if err == nil {
			err = h.Bases.Pin(ctx, companions, run)
		}
		if err == nil && !t.Covers && writesHistory(t.Path, touches[i+1:]) {
			err = pinObjects(h, t.Path, run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writesHistory reports whether the touches, which begin inside gitDir, write a ref or a reflog.
func writesHistory(gitDir tree.Path, touches []snapshot.Touch) bool {
	for _, t := range touches {
		if !t.Path.In(gitDir) {
			break
		}
		if rel := "/" + t.Path.Rel(gitDir); t.Head.Kind == tree.File && (strings.Contains(rel, "/refs/") || t.Path.Base() == "HEAD") {
			return true
		}
	}
	return false
}

// PinDir is on the repository's filesystem where that can be, as hard links must be.
func (h *Head) PinDir(gitDir tree.Path) tree.Path {
	a := h.AreaOf(gitDir)
	if a == nil {
		return ""
	}
	return a.Dir.Join(fmt.Sprintf("pins/%.8x", sha256.Sum256([]byte(gitDir))))
}

// pinObjects does its work at most twice a run: when first asked, and once the run has ended.
func pinObjects(h *Head, gitDir tree.Path, run base.Run) error {
	dir := h.PinDir(gitDir)
	done := dir.Join(fmt.Sprintf("run-%d-%t", h.meta.Runs, run.Stopped))
	if disk.Exists(done) {
		return nil
	}
	if err := gitrepo.Pin(gitDir, dir); err != nil {
		return err
	}
	return os.MkdirAll(string(done), 0o700)
}
