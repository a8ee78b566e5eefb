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
	// known is a directory that the head is known to have.
	known tree.Path
	// made are the bases of directories that stand where the user now has something else.
	made []base.Record
	// cleared are the bases of what a frozen head has lost with a directory that is no longer real.
	cleared     []base.Record
	lastCleared tree.Path
	// vanished are the paths that follow a real one which is absent.
	vanished map[tree.Path]bool
	// roles is made when the first file is written.
	roles *mtime.Roles
}

// apply returns the path's new record or, if the area has forgotten the path, gone.
func (e *headWriter) apply(a Amendment) (record base.Record, gone bool, err error) {
	h, p := e.session, a.Record.Path
	switch a.Action {
	case SetBase:
		return a.Record, false, nil
	case SetVersion:
		return a.Record, false, e.putVersion(p, a.Head)
	}
	live, err := tree.Live().Stat(p)
	if err != nil {
		return record, false, err
	}
	head, err := e.head.Stat(p)
	if err != nil {
		return record, false, err
	}
	// Forgetting a directory forgets all below it, which FollowReal does not ask for.
	mayForget := a.Action != FollowReal || (!live.IsDir() && !head.IsDir())
	if mayForget && !h.Running && h.AreaOf(p) != nil {
		if gone, err = h.AreaOf(p).Forget(p); gone || err != nil {
			e.known = ""
			return record, gone, err
		}
	}
	if a.Action == FollowIfFree {
		return record, false, nil
	}
	if !live.IsDir() {
		err = e.clearBelow(p)
	}
	v, keepErr := base.Keep(h.Blobs, live)
	if err = errors.Join(err, keepErr); err != nil {
		return record, false, err
	}
	if v.Ref.File != "" {
		live = h.Blobs.Node(v) // so that head and base are one version, whatever the user does meanwhile
	}
	if record = base.Of(p, v); !live.Exists() {
		e.vanished[p] = true
	}
	record.Listed = live.IsDir() && h.Bases.Get(p).Listed
	if err = e.put(p, live); live.Kind != tree.File || v.Ref.File != "" {
		return record, false, err
	}
	// Amendments are retried until they are done, so what the user does to a file must not fail one.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, tree.ErrChanged) {
		h.Workspace.Notify("%s stays as the session has it, since the real one cannot be copied: %v", text.Quote(h.Workspace.DisplayPath(p)), err)
		return h.Bases.Get(p), false, nil
	} else if err == nil {
		head, err = e.head.Stat(p)
		record.Same = head.Stamp()
	}
	return record, false, err
}

// clearBelow keeps what a frozen base has below p from passing for deleted by the command.
func (e *headWriter) clearBelow(p tree.Path) error {
	a := e.session.AreaOf(p)
	alreadyCleared := e.lastCleared != "" && p.In(e.lastCleared)
	if a == nil || !a.IsFrozen() || alreadyCleared {
		return nil
	}
	if n, err := a.Base().Stat(p); err != nil || !n.IsDir() {
		return err
	}
	e.lastCleared = p
	return tree.Walk(a.Base(), p, func(below tree.Path, _ tree.Node) error {
		e.cleared = append(e.cleared, base.Of(below, blob.Version{}))
		return nil
	})
}

func (e *headWriter) put(p tree.Path, n tree.Node) error {
	n, _, err := e.session.MarkHiddenInIndex(p, n)
	if err != nil {
		return err
	}
	if n.Exists() {
		if err := e.makeDir(p.Dir()); err != nil {
			return err
		}
	}
	if e.known.In(p) {
		e.known = ""
	}
	if n.IsDir() {
		e.dirs = append(e.dirs, tree.Edit{Path: p, New: n})
		n.Perm |= 0o700
	} else if !e.isProduct(p, &n) {
		n.Mtime = 0 // a fresh one, so that builds in the session notice
	}
	return e.write(p, n)
}

// isProduct reports whether a build made the file n. With a fresh mtime it would pass for up to date.
func (e *headWriter) isProduct(p tree.Path, n *tree.Node) bool {
	if n.Kind != tree.File || strings.Contains(string(p), "/.git/") {
		return false
	}
	if e.roles == nil {
		e.roles = mtime.NewRoles(e.head, e.session.Workspace.Root)
	}
	return e.roles.Of(p, n) == mtime.Product
}

func (e *headWriter) write(p tree.Path, n tree.Node) error {
	a := e.session.AreaOf(p)
	if a == nil {
		return nil // a bundle or checkpoint may name what this machine cannot capture
	}
	if m, err := a.Mount(); err != nil {
		return err
	} else if e.mounted != nil && m.Layers != nil {
		return e.mounted.Put(p, n)
	}
	return a.Put(p, n)
}

// makeDir makes sure that the head has a directory at p, like the real one if there is one.
func (e *headWriter) makeDir(p tree.Path) error {
	if p == e.known || p == "/" {
		return nil
	}
	head, err := e.head.Stat(p)
	if err == nil && !head.IsDir() {
		if head, err = tree.Live().Stat(p); !head.IsDir() {
			// Left to be observed, the user's file would become the base, and be replaced unasked.
			if head.Exists() {
				e.made = append(e.made, UnchangedDir(p).Record)
			}
			head = disk.PlainDir()
		}
		if err == nil {
			err = e.put(p, head)
		}
	}
	e.known = p
	return err
}

// reconcile fits records to what the writes have left in overlay layers. A directory that is put
// back after a deletion hides the real one, and what it hides must not pass for deleted by the
// command. A path that has left no whiteout follows the real one, and has no base any more.
func (e *headWriter) reconcile(ctx context.Context, records []base.Record) error {
	for i := range e.session.Areas {
		a := &e.session.Areas[i]
		if a.IsFrozen() {
			continue
		}
		touches, err := a.Touched(ctx)
		if err != nil {
			return err
		}
		for j := range records {
			r := &records[j]
			at, touched := slices.BinarySearchFunc(touches, r.Path, func(t snapshot.Touch, p tree.Path) int { return t.Path.Compare(p) })
			if touched {
				r.Listed = r.Listed || touches[at].Covers && touches[at].Head.IsDir()
			} else if e.vanished[r.Path] && e.session.AreaOf(r.Path) == a && !base.Covered(touches, r.Path) {
				r.Drop = true
			}
		}
	}
	return nil
}
