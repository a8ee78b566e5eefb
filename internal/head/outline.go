package head

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/checkpoint"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Outline is what a session has touched, without the unchanged files in directories that it has made. Each of
// those files is a plain addition, whose base has been recorded.
type Outline struct {
	// Touched has the listed paths of each area. Every directory is listed.
	Touched [][]snapshot.Touch
	// Unlisted has the directories whose files were left out.
	Unlisted outline.Prints

	// stored is the memory that was read, and learned is the one that holds now.
	stored, learned outline.Memory
}

// RecordOutline is RecordBases at a cost that follows what has changed since the last call. It looks only at the
// wanted areas.
func RecordOutline(ctx context.Context, h *Head, wanted func(*Area) bool) (*Outline, error) {
	o, err := takeOutline(ctx, h, wanted, func(outline.Memory, outline.Print) bool { return true })
	if err == nil {
		o.remember(h)
	}
	return o, err
}

// EveryArea wants all areas.
func EveryArea(*Area) bool { return true }

// outlineSince returns an outline that leaves out only files which a checkpoint has as they are. step names that
// checkpoint.
func outlineSince(ctx context.Context, h *Head, step string) (*Outline, error) {
	return takeOutline(ctx, h, EveryArea, func(m outline.Memory, p outline.Print) bool { return p.Saved && m.Step == step })
}

func takeOutline(ctx context.Context, h *Head, wanted func(*Area) bool, mayLeaveOut func(outline.Memory, outline.Print) bool) (*Outline, error) {
	o := &Outline{stored: outline.Read(h.Dir.OutlineFile())}
	walk := &outline.Walk{Known: outline.Prints{}, Unwritten: isUnwrittenSince(h, o.stored)}
	var unopened map[uint64]bool
	if len(o.stored.Dirs) > 0 && !walk.Unwritten {
		unopened = outline.Unopened(h.Dir.UnopenedLink())
		walk.Unopened = func(dir tree.Path, ino uint64) bool { return unopened[ino] && isInWorkspaceArea(h, dir) }
	}
	holdsOnlyAdditions := additionsTest(h)
	for dir, known := range o.stored.Dirs {
		if mayLeaveOut(o.stored, known) && holdsOnlyAdditions(dir) {
			walk.Known[dir] = known
		}
	}
	touched, err := listTouched(ctx, h, wanted, walk.Shortcut)
	// The files of a directory that has just been removed may have been moved to any of the new ones.
	mayHideMoves := err == nil && len(walk.Unlisted) > 0 && slices.ContainsFunc(touched, h.Bases.HasNewRemoval)
	// The first name of a file that has just been linked may be in any directory, and the watch may not have noticed.
	mayHideLinks := err == nil && len(unopened) > 0 && hasLinkSince(touched[0], h.meta.Start)
	if mayHideMoves || mayHideLinks {
		walk = &outline.Walk{}
		touched, err = listTouched(ctx, h, wanted, walk.Shortcut)
	}
	if err != nil {
		return nil, err
	}
	if endsRun := h.meta.Unsettled && !h.Running; endsRun {
		rememberListing(h, touched)
	}
	o.Unlisted = walk.Unlisted
	o.learn(h, touched, holdsOnlyAdditions)
	o.keepUnvisited(h, wanted)
	o.Touched, err = recordBasesOf(ctx, h, touched, o.Unlisted)
	return o, err
}

// hasLinkSince reports whether a file may have been given a second name at or after a time.
func hasLinkSince(touches []snapshot.Touch, since int64) bool {
	return slices.ContainsFunc(touches, func(t snapshot.Touch) bool {
		hasSeveralNames := t.Head.Exists() && !t.Head.IsDir() && t.Head.Links > 1
		return hasSeveralNames && t.Head.Ctime >= since
	})
}

// isUnwrittenSince reports whether every print of a memory still holds. A power loss may have taken files whose prints
// were stored.
func isUnwrittenSince(h *Head, m outline.Memory) bool {
	return !h.Running && m.Writes == h.meta.Writes && !h.meta.Unsynced()
}

// isInWorkspaceArea limits a watch to one filesystem, on which an inode number names one directory.
func isInWorkspaceArea(h *Head, dir tree.Path) bool { return h.AreaOf(dir) == &h.Areas[0] }

// WatchOutline starts a watch for the run that is about to begin. It may return nil.
func WatchOutline(h *Head) *outline.Watch {
	stored := outline.Read(h.Dir.OutlineFile())
	if len(stored.Dirs) == 0 || !isUnwrittenSince(h, stored) {
		return nil
	}
	mount, err := h.Areas[0].Mount()
	if err != nil || mount.Layers == nil {
		return nil
	}
	maps.DeleteFunc(stored.Dirs, func(dir tree.Path, _ outline.Print) bool { return !isInWorkspaceArea(h, dir) })
	inUpper := func(dir tree.Path) string {
		return filepath.Join(mount.Layers.Upper, dir.Rel(tree.Path(mount.Layers.Root)))
	}
	return outline.StartWatch(stored.Dirs, inUpper, h.Dir.UnopenedLink())
}

// learn takes the prints of the directories that were listed.
func (o *Outline) learn(h *Head, touched [][]snapshot.Touch, holdsOnlyAdditions func(tree.Path) bool) {
	o.learned = outline.Memory{Dirs: make(outline.Prints, len(o.Unlisted)), Step: o.stored.Step}
	if maps.Copy(o.learned.Dirs, o.Unlisted); !h.Running {
		o.learned.Writes = h.meta.Writes
	}
	for i, touches := range touched {
		a := &h.Areas[i]
		if _, layered := a.Area.(snapshot.Layered); !layered {
			continue
		}
		wantsDir := func(dir tree.Path) bool { return h.owns(a, dir) && holdsOnlyAdditions(dir) }
		// A socket is no addition: the next run starts without it.
		wantsEntry := func(t snapshot.Touch) bool { return t.Head.Exists() && t.Head.Kind != tree.Socket && h.owns(a, t.Path) }
		o.learned.Dirs.Learn(touches, wantsDir, wantsEntry)
	}
	for dir, now := range o.learned.Dirs {
		if was := o.stored.Dirs[dir]; was.Saved && was.Sum == now.Sum {
			now.Saved = true
			o.learned.Dirs[dir] = now
		}
	}
}

// keepUnvisited keeps the prints in the areas that were not looked at. Those may be out of date.
func (o *Outline) keepUnvisited(h *Head, wanted func(*Area) bool) {
	for dir, known := range o.stored.Dirs {
		if a := h.AreaOf(dir); a != nil && !wanted(a) {
			o.learned.Dirs[dir], o.learned.Writes = known, 0
		}
	}
}

// markSaved notes that the checkpoint with a step's name has all of the outline's files, unless the step has one that
// may change unnoticed.
func (o *Outline) markSaved(name string, step checkpoint.Manifest) {
	o.learned.Step = name
	unproven := map[tree.Path]bool{}
	for p, saved := range step {
		if saved.Head.Entry.Ctime == unprovenTime {
			unproven[p.Dir()] = true
		}
	}
	for dir, known := range o.learned.Dirs {
		known.Saved = !unproven[dir]
		o.learned.Dirs[dir] = known
	}
}

func (o *Outline) remember(h *Head) {
	if h.Bases.Unsaved() == nil {
		o.learned.Replace(o.stored, h.Dir.OutlineFile())
	}
}

// additionsTest returns a test for a directory in which every file is new, and nothing but a file. The directory
// must be one that neither the real files nor the base has, and not one of git's or of an agent's.
func additionsTest(h *Head) func(dir tree.Path) bool {
	isNotReal, isNotFrozen := absenceTest(tree.Live()), absenceTest(h.FrozenView())
	agents, withBases := h.meta.Policy.State, h.Bases.DirsWithBases()
	return func(dir tree.Path) bool {
		// A directory that the user has removed is not real either, but it is not the session's addition.
		wasReal := !h.Bases.Get(dir).Drop && !h.Bases.IsAddition(dir)
		if withBases[dir] || wasReal || !isNotReal(dir) {
			return false
		}
		inGitDir := strings.Contains(string(dir)+"/", "/.git/") || disk.InAny(dir, h.Workspace.GitDirs)
		holdsSharedFile := slices.ContainsFunc(agents.Files, func(f agent.File) bool { return f.Path.Dir() == dir })
		isAgents := holdsSharedFile || agents.LeadsToPrivate(dir)
		return !inGitDir && !isAgents && isNotFrozen(dir)
	}
}

// absenceTest returns a test for a path that a tree does not have. It looks at nothing below an absent directory.
func absenceTest(r tree.Reader) func(tree.Path) bool {
	absent := map[tree.Path]bool{"/": false}
	var isAbsent func(tree.Path) bool
	isAbsent = func(p tree.Path) bool {
		answer, known := absent[p]
		if known {
			return answer
		}
		if answer = isAbsent(p.Dir()); !answer {
			n, err := r.Stat(p)
			answer = err == nil && !n.Exists()
		}
		absent[p] = answer
		return answer
	}
	return isAbsent
}

// Pairs is Head.Pairs for the paths that the outline lists.
func (o *Outline) Pairs(ctx context.Context, h *Head) ([]base.Pair, error) {
	return pairsOf(ctx, h, o.Touched, o.Unlisted)
}
