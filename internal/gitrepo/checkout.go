package gitrepo

import (
	"context"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Checkout is one of the user's work trees, and how far a session has followed its HEAD. It may be the
// workspace's own, a linked worktree, a submodule or any other repository. Checkouts are stored.
type Checkout struct {
	// Top is the work tree's top directory. GitDir holds its HEAD and index, and Common its refs.
	Top, GitDir, Common tree.Path
	// Start is the user's position when the session was made. Followed is where the session's HEAD, index
	// and files were last known to be together.
	Start, Followed Position
}

// GitDirs returns the checkout's git directories, as Discover does.
func (c Checkout) GitDirs() []tree.Path { return slices.Compact([]tree.Path{c.GitDir, c.Common}) }

// Checkouts lists the work trees that a session has to do with. No method changes the list in place, so
// a fork may share it.
type Checkouts []Checkout

// OwnCheckout returns a list with the work tree that encloses a workspace, at the user's present position.
// The list is empty if there is no such work tree.
func OwnCheckout(ctx context.Context, workspace tree.Path) Checkouts {
	top, gitDirs, ok := Discover(string(workspace))
	if !ok {
		return nil
	}
	at := RealPosition(ctx, gitDirs)
	return Checkouts{{Top: top, GitDir: gitDirs[0], Common: commonDir(gitDirs), Start: at, Followed: at}}
}

// Find returns the checkout that has a git directory.
func (all Checkouts) Find(gitDir tree.Path) (c Checkout, found bool) {
	if i := all.indexOf(gitDir); i >= 0 {
		return all[i], true
	}
	return Checkout{}, false
}

func (all Checkouts) indexOf(gitDir tree.Path) int {
	return slices.IndexFunc(all, func(c Checkout) bool { return c.GitDir == gitDir })
}

// With returns the list with c added, or in place of the entry that has the same git directory.
func (all Checkouts) With(c Checkout) Checkouts {
	all = slices.Clone(all)
	if i := all.indexOf(c.GitDir); i >= 0 {
		all[i] = c
		return all
	}
	return append(all, c)
}

// Including returns the list with the work trees that hold any of the written paths, among their files or
// in their git directories. Each path comes with when the session first wrote it. Until then the session
// saw all that the user did in that work tree. created is when the session was made, and wanted picks the
// repositories that count, by their common directories.
func (all Checkouts) Including(ctx context.Context, written iter.Seq2[tree.Path, time.Time], created time.Time, wanted func(tree.Path) bool) Checkouts {
	tops, firstWrite := topFinder{}, map[tree.Path]time.Time{}
	for p, when := range written {
		top := tops.of(p.Dir()).top
		if first, seen := firstWrite[top]; top != "" && (!seen || when.Before(first)) {
			firstWrite[top] = when
		}
	}
	for _, top := range slices.SortedFunc(maps.Keys(firstWrite), tree.Path.Compare) {
		gitDirs := gitDirsOf(top)
		if gitDirs == nil || !wanted(commonDir(gitDirs)) {
			continue
		}
		c, known := all.Find(gitDirs[0])
		if known && (c.Top == top || slices.Equal(gitDirsOf(c.Top), gitDirs)) {
			continue
		}
		c.Top, c.GitDir, c.Common = top, gitDirs[0], commonDir(gitDirs)
		if !known {
			c.Start, c.Followed = positionAt(ctx, gitDirs, created), positionAt(ctx, gitDirs, firstWrite[top])
		}
		if c.Start != (Position{}) {
			all = all.With(c)
		}
	}
	return all
}

// A topFinder finds the work tree that each real directory belongs to, and looks at a directory only once.
type topFinder map[tree.Path]foundTop

type foundTop struct {
	top tree.Path
	// missing means that there is no real directory at this path, and so none below it.
	missing bool
}

func (f topFinder) of(dir tree.Path) foundTop {
	found, known := f[dir]
	if known {
		return found
	}
	if dir != "/" {
		found = f.of(dir.Dir())
	}
	if !found.missing {
		if info, err := os.Lstat(string(dir)); err != nil || !info.IsDir() {
			found.missing = true
		} else if gitDirsOf(dir) != nil {
			found.top = dir
		} else if top := recordedTop(dir); top != "" {
			found.top = top
		}
	}
	f[dir] = found
	return found
}

// recordedTop returns the work tree that the git directory of a linked worktree or a submodule names as
// its own. It returns "" for any other directory.
func recordedTop(dir tree.Path) tree.Path {
	if dir.Dir().Base() == "worktrees" {
		if pointer, ok := strings.CutSuffix(readPointer(dir.Join("gitdir")), "/.git"); ok {
			return resolvePath(dir, pointer)
		}
	}
	if !strings.Contains(string(dir), "/modules/") {
		return ""
	}
	for line := range strings.Lines(readPointer(dir.Join("config"))) {
		if top, ok := workTreeSetting(line); ok {
			return resolvePath(dir, top)
		}
	}
	return ""
}
