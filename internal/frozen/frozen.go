// Package frozen gives an overlay one exact base. Between the session's layers and the real directory it
// puts a copy of the files that git does not ignore, and of the repository. What is not copied stays live.
//
// From top to bottom, the stack is:
//
//	the session's layers   as on any overlay
//	frozen layers          a whole copy, under a few layers with later differences; a shelf holds them for all sessions
//	the mask               a whiteout for each real name that must not show
//	the real directory     only the live paths show
//
// A directory with a live path below it is called open. Only there can a new real name show, until a sweep
// adds it to the mask. With no live path, the mask and the real directory are left out.
package frozen

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Options say what an area freezes.
type Options struct {
	// Shelf tells apart the trees that are frozen. Areas with the same one share their layers.
	Shelf string
	// Boot identifies this boot. Layers are not synced when they are made, so no later boot builds on them.
	Boot string
	// Worktree is the top of the workspace's work tree, or the workspace if it is in none.
	Worktree tree.Path
	GitDirs  []tree.Path
	// Tracked says which files of Worktree git ignores.
	Tracked *gitrepo.Tracked
	// LeaveLive reports further paths that are not copied.
	LeaveLive func(tree.Path) bool
	// Copies collects the copies of the work tree's files, so that the frozen index can describe them. The
	// areas of one session share it, and the work tree's area is made first.
	Copies map[string]gitrepo.CopiedFile
}

// A Backend makes frozen areas. Only Create needs the Options.
type Backend struct{ Options }

// A record describes an area. Its field names are stored.
type record struct {
	Shelf string
	// Layers has the topmost first.
	Layers []layerInfo
	// Live lists the live paths, relative to the area's root.
	Live []string
}

var recordFormat = store.Format[record]{Name: "frozen", Version: 1}

// These are in an area's directory, beside those of a plain overlay.
const (
	recordName = "frozen"
	maskName   = "mask"
)

func plainOverlay() snapshot.Backend {
	backend, _ := snapshot.For(snapshot.Overlay) // only an unknown name is an error
	return backend
}

// Check implements snapshot.Backend.
func (Backend) Check(root tree.Path) error { return plainOverlay().Check(root) }

// Create implements snapshot.Backend. It looks at every file that it freezes, and copies those that the
// shelf does not have yet.
func (b Backend) Create(ctx context.Context, at snapshot.Place, progress snapshot.Progress) error {
	err := b.create(ctx, at, progress)
	if store.IsFull(err) {
		return hint.With(err, "have git ignore what need not be frozen, or "+disk.HowToMakeRoom)
	}
	return err
}

func (b Backend) create(ctx context.Context, at snapshot.Place, progress snapshot.Progress) error {
	if err := errors.Join(plainOverlay().Create(ctx, at, nil), makeMask(at.Dir)); err != nil {
		return err
	}
	s := shelfBeside(at.Dir, b.Shelf)
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// While git is at work, the files, HEAD and the index may not belong together. Each further try copies
	// only what has changed since the last.
	const maxTries = 5
	var r record
	for try := 1; ; try++ {
		before := gitrepo.ActivityStamp(b.GitDirs)
		r, err = b.freeze(ctx, s, at, progress)
		disturbed := errors.Is(err, tree.ErrChanged) || (err == nil && !gitrepo.StillSince(b.GitDirs, before))
		if !disturbed || try == maxTries || !clock.Sleep(ctx, time.Duration(try)*20*time.Millisecond) {
			break
		}
	}
	if errors.Is(err, tree.ErrChanged) {
		err = hint.With(err, "stop the program that writes it, or have git ignore it, and try again")
	}
	if err == nil {
		err = recordFormat.Write(string(at.Dir.Join(recordName)), r)
	}
	return errors.Join(err, s.tidy(true))
}

// freeze brings the shelf up to date with the real files.
func (b Backend) freeze(ctx context.Context, s shelf, at snapshot.Place, progress snapshot.Progress) (record, error) {
	candidates := s.candidates(b.Boot)
	found, err := scan(ctx, at, b.Options)
	if err != nil {
		return record{}, err
	}
	d := cheapestDifference(candidates, found)
	w := &layerWriter{Options: b.Options, real: &tree.Root{Real: at.Root, At: at.Root}, found: found, progress: progress}
	layers := d.below
	if d.isEmpty() {
		w.noteCopies(false)
	} else {
		top, err := w.write(ctx, s, d)
		if err != nil {
			return record{}, err
		}
		layers = append([]layerInfo{top}, layers...)
	}
	return record{Shelf: b.Shelf, Layers: layers, Live: found.live}, s.setLatest(latest{b.Boot, layers})
}

func makeMask(area tree.Path) error { return os.Mkdir(string(area.Join(maskName)), 0o700) }

// Destroy implements snapshot.Backend. The newest layers stay on the shelf, for the next session.
func (Backend) Destroy(at snapshot.Place) error {
	r, unreadable := recordFormat.Read(string(at.Dir.Join(recordName)))
	if err := plainOverlay().Destroy(at); err != nil || unreadable != nil {
		return err // Collect finds any layers that are left over
	}
	return shelfBeside(at.Dir, r.Shelf).tidyIfFree(true)
}
