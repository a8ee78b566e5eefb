package head

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A headWriter writes to a session's head: through its mounts while it runs, or else to its areas.
type headWriter struct {
	session *Head
	head    tree.Reader
	mounted *tree.Root
	// dirs get their attributes last, since filling a directory changes its mtime.
	dirs []tree.Edit
	// known is the last directory that makeDir has found or made, which saves looking again for its other files.
	known tree.Path
	// made has the bases of the directories that makeDir has put where the real path is not a directory.
	made []base.Record
	// cleared has the empty bases that clearBelow has made, and lastCleared is the last directory that it walked.
	cleared     []base.Record
	lastCleared tree.Path
	// vanished has the paths that were made to follow the real path, where that does not exist.
	vanished map[tree.Path]bool
	// roles is made when the first file is written.
	roles     *mtime.Roles
	spellings disk.Spellings
}

// apply carries out one amendment, and returns the path's new base. gone means that the area has forgotten the
// path and all below it, so that none of them needs a base.
func (w *headWriter) apply(a Amendment) (record base.Record, gone bool, err error) {
	h, p := w.session, a.Record.Path
	switch a.Action {
	case SetBase:
		return a.Record, false, nil
	case SetVersion:
		if err := w.hideOtherSpelling(a); err != nil {
			return record, false, err
		}
		return a.Record, false, w.putVersion(p, a.Head)
	}
	live, err := tree.Live().Stat(p)
	if err != nil {
		return record, false, err
	}
	head, err := w.head.Stat(p)
	if err != nil {
		return record, false, err
	}
	// A case-insensitive directory answers to Readme with README, and the session must not get a second copy of that
	// file. A directory that has to stay for the changes in it is left, whatever its spelling.
	mustStay := a.Action == FollowReal && head.IsDir()
	if live.Exists() && !mustStay && w.isAlias(p) {
		live = tree.Node{}
	}
	// Forgetting a directory forgets all below it, which FollowReal does not ask for.
	mayForget := a.Action != FollowReal || (!live.IsDir() && !head.IsDir())
	if mayForget && !h.Running && h.AreaOf(p) != nil {
		if gone, err = h.AreaOf(p).Forget(p); gone || err != nil {
			w.known = ""
			return record, gone, err
		}
	}
	if a.Action == FollowIfFree {
		return record, false, nil
	}
	if !live.IsDir() {
		err = w.clearBelow(p)
	}
	kept, keepErr := base.Keep(h.Blobs, live)
	if err = errors.Join(err, keepErr); err != nil {
		return record, false, err
	}
	if kept.Ref.File != "" {
		live = h.Blobs.Node(kept) // so that head and base are one version, whatever the user does meanwhile
	}
	if record = base.Of(p, kept); !live.Exists() {
		w.vanished[p] = true
	}
	record.Listed = live.IsDir() && h.Bases.Get(p).Listed
	if err = w.put(p, live); live.Kind != tree.File || kept.Ref.File != "" {
		return record, false, err
	}
	// Amendments are retried until they are done, so what the user does to a file must not fail one.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, tree.ErrChanged) {
		h.Workspace.Notify("%s stays as the session has it, since the real one cannot be copied: %v", text.Quote(h.Workspace.DisplayPath(p)), err)
		return h.Bases.Get(p), false, nil
	} else if err == nil {
		head, err = w.head.Stat(p)
		record.Same = head.Stamp()
	}
	return record, false, err
}

// clearBelow is for a path that now follows a real one which is not a directory. If a frozen area's base has a
// directory there, each path in that gets an empty base. Otherwise its files would show as deleted by the command.
func (w *headWriter) clearBelow(p tree.Path) error {
	a := w.session.AreaOf(p)
	alreadyCleared := w.lastCleared != "" && p.In(w.lastCleared)
	if a == nil || !a.IsFrozen() || alreadyCleared {
		return nil
	}
	if n, err := a.Base().Stat(p); err != nil || !n.IsDir() {
		return err
	}
	w.lastCleared = p
	return tree.Walk(a.Base(), p, func(below tree.Path, _ tree.Node) error {
		w.cleared = append(w.cleared, base.Of(below, blob.Version{}))
		return nil
	})
}

// put writes a version to the head, and makes the directories above it.
func (w *headWriter) put(p tree.Path, n tree.Node) error {
	n, _, err := w.session.MarkHiddenInIndex(p, n)
	if err != nil {
		return err
	}
	if n.Exists() {
		if err := w.makeDir(p.Dir()); err != nil {
			return err
		}
	}
	if w.known.In(p) {
		w.known = ""
	}
	if n.IsDir() {
		w.dirs = append(w.dirs, tree.Edit{Path: p, New: n})
		n.Perm |= 0o700
	} else if !w.isProduct(p, &n) {
		n.Mtime = 0 // a fresh one, so that builds in the session notice
	}
	return w.write(p, n)
}

// isProduct reports whether a build made the file n. With a fresh mtime it would pass for up to date.
func (w *headWriter) isProduct(p tree.Path, n *tree.Node) bool {
	if n.Kind != tree.File || strings.Contains(string(p), "/.git/") {
		return false
	}
	if w.roles == nil {
		w.roles = mtime.NewRoles(w.head, w.session.Workspace.Root)
	}
	return w.roles.Of(p, n) == mtime.Product
}

// write writes one version through the running command's mounts, or else to the path's area.
func (w *headWriter) write(p tree.Path, n tree.Node) error {
	a := w.session.AreaOf(p)
	if a == nil {
		return nil // a bundle or checkpoint may name what this machine cannot capture
	}
	if m, err := a.Mount(); err != nil {
		return err
	} else if w.mounted != nil && m.Layers != nil {
		return w.mounted.Put(p, n)
	}
	return a.Put(p, n)
}

// makeDir makes sure that the head has a directory at p, like the real one if there is one.
func (w *headWriter) makeDir(p tree.Path) error {
	if p == w.known || p == "/" {
		return nil
	}
	head, err := w.head.Stat(p)
	if err == nil && !head.IsDir() {
		if head, err = tree.Live().Stat(p); !head.IsDir() {
			// Without a base of its own, the new directory would get the user's file as its base, and a commit
			// would replace that file without a conflict.
			if head.Exists() {
				w.made = append(w.made, UnchangedDir(p).Record)
			}
			head = disk.PlainDir()
		}
		if err == nil {
			err = w.put(p, head)
		}
	}
	w.known = p
	return err
}

// reconcile corrects the new bases for two things that writing to an overlay can do.
//
// A directory that is put back after a deletion hides the real one. Its base is marked Listed, so that the hidden
// files do not show as deleted by the command.
//
// Removing a path that has no real file leaves no whiteout. The session then sees whatever the user puts there, so
// the path's base is dropped.
func (w *headWriter) reconcile(ctx context.Context, records []base.Record) error {
	for i := range w.session.Areas {
		area := &w.session.Areas[i]
		if area.IsFrozen() {
			continue
		}
		touches, err := area.Touched(ctx)
		if err != nil {
			return err
		}
		for j := range records {
			record := &records[j]
			at, touched := slices.BinarySearchFunc(touches, record.Path, func(t snapshot.Touch, p tree.Path) int { return t.Path.Compare(p) })
			if touched {
				record.Listed = record.Listed || touches[at].Covers && touches[at].Head.IsDir()
			} else if w.vanished[record.Path] && w.session.AreaOf(record.Path) == area && !base.Covered(touches, record.Path) {
				record.Drop = true
			}
		}
	}
	return nil
}
