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

// pinRepositories keeps what a session's changes to a repository depend on. An overlay reads the rest of the
// repository from the real files, which the user may remove meanwhile, as with git gc. So it records the bases of
// the files that give meaning to the session's refs, and links the repository's objects.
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
		if rel := "/" + t.Path.Rel(gitDir); rel == "/refs/"+gitrepo.UsersHead {
			continue
		} else if t.Head.Kind == tree.File && (strings.Contains(rel, "/refs/") || t.Path.Base() == "HEAD") {
			return true
		}
	}
	return false
}

// PinDir names the directory for the hard links that keep a repository's objects, or returns "" if no area holds
// the repository. The directory is in that area, so that it is on the repository's filesystem if that can be.
func (h *Head) PinDir(gitDir tree.Path) tree.Path {
	a := h.AreaOf(gitDir)
	if a == nil {
		return ""
	}
	return a.Dir.Join(fmt.Sprintf("pins/%.8x", sha256.Sum256([]byte(gitDir))))
}

// pinObjects links a repository's objects into its PinDir. It does so at most twice for each run: when it is first
// called, and once the run has ended.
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
