// Package transfer takes changes out of a session as a bundle or an OCI layer, and makes a session from a
// bundle, a patch or other sessions.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/bundle"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An Export is what is chosen of a paused session's changes.
type Export struct {
	Head   *head.Head
	Survey *plan.Survey
	Chosen *plan.Chosen
	// Match selects among the changes that the real files here already have, which Chosen cannot hold. It is nil
	// if everything is chosen.
	Match plan.PathFilter
}

// WriteBundle writes the changes with their bases, for Import on any machine.
func (x Export) WriteBundle(ctx context.Context, w io.Writer) error {
	h := x.Head
	picks, repos, err := plan.DecideExport(x.Survey, x.Chosen)
	if err != nil {
		return err
	}
	all, err := gather(x, picks, repos)
	if err != nil {
		return err
	}
	outdated, err := plan.OutdatedByExport(h, x.Survey, picks, all.changes)
	if err != nil {
		return err
	}
	for _, repo := range repos {
		if err := takeOutRejected(x, all, repo); err != nil {
			return err
		} else if err := takeOutHeldRefs(x, all, repo); err != nil {
			return err
		}
	}
	if err := addFoundLFSObjects(ctx, all, repos); err != nil {
		return err
	}
	if err := addContext(h, all, nil, x.Survey); err != nil {
		return err
	}
	if err := replaceBasesWithDigests(ctx, h, x.Survey, all.sorted()); err != nil {
		return err
	}
	for _, e := range all {
		e.Place, e.Path = locate(h, e.Path)
	}
	if from := h.Meta().From; from != "" {
		h.Workspace.Notify("the bundle holds changes against %s, so check that out before you import it", text.Quote(from))
	}
	header := bundle.Header{
		Session: h.Name, Command: h.Meta().Label(), Created: h.Meta().Created,
		UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Unsynced: h.Meta().Unsynced(),
		Outdated: inWorkspace(h, outdated),
	}
	return bundle.Write(ctx, w, header, linked(all.sorted()), h.Workspace.Progress("exporting"))
}

// An entrySet holds the base and head of each path that is being exported or imported, by its real path.
type entrySet map[tree.Path]*bundle.Item

func (set entrySet) sorted() []*bundle.Item {
	return slices.SortedFunc(maps.Values(set), func(a, b *bundle.Item) int {
		return cmp.Or(cmp.Compare(a.Place, b.Place), a.Path.Compare(b.Path))
	})
}

// changes reports whether the set holds a change of p.
func (set entrySet) changes(p tree.Path) bool { return set[p] != nil && !set[p].Context }

// locate returns p relative to the workspace, to home or to the root, so that it means the same on another
// machine.
func locate(h *head.Head, p tree.Path) (bundle.Place, tree.Path) {
	switch home := h.Meta().Home; {
	case p.In(h.Workspace.Root):
		return bundle.Workspace, tree.Path("/").Join(p.Rel(h.Workspace.Root))
	case home != "" && home != "/" && p.In(home):
		return bundle.Home, tree.Path("/").Join(p.Rel(home))
	}
	return bundle.Root, p
}

// gather returns the picked changes and the unchanged paths that they need, by their real paths.
func gather(x Export, picks change.Picks, repos []*plan.Repo) (entrySet, error) {
	h, survey := x.Head, x.Survey
	changes := slices.Collect(maps.Keys(picks))
	// A change that the real files here have already may still be new on another machine.
	for _, c := range survey.Files.NothingToDo {
		// Removing a directory would take along what was not selected in it.
		removesDir := c.Base.IsDir() && !c.Head.IsDir()
		wanted := x.Match == nil || (!removesDir && x.Match(c.Path, c.Head.IsDir()))
		if wanted && !c.Scratch {
			changes = append(changes, c)
		}
	}
	var unchanged []tree.Path
	for _, repo := range repos {
		companions, err := gitrepo.Companions(repo.Sides.Base, repo.Sides.Dir)
		if err != nil {
			return nil, err
		}
		changes, unchanged = append(changes, repo.Internals...), append(unchanged, companions...)
	}
	all, inodes := entrySet{}, map[uint64]bool{}
	for _, c := range changes {
		pair := head.FindPair(survey.Pairs, c.Path)
		if pair != nil && c.Head.Kind != tree.Socket {
			all[c.Path] = &bundle.Item{Path: c.Path, Base: *c.Base, Head: *c.Head, Unknown: pair.Unknown}
			inodes[c.Head.Ino] = c.Head.Kind == tree.File && c.Head.Links > 1
		}
	}
	for _, c := range survey.Files.Unchanged {
		if inodes[c.Head.Ino] {
			unchanged = append(unchanged, c.Path)
		}
	}
	return all, addContext(h, all, unchanged, survey)
}

// addContext adds paths that have not changed, and then the directories above everything.
func addContext(h *head.Head, all entrySet, paths []tree.Path, survey *plan.Survey) error {
	view := h.View()
	for _, p := range paths {
		from := survey.Repos.Base
		if head.FindPair(survey.Pairs, p) != nil {
			from = view
		}
		n, err := from.Stat(p)
		if err != nil {
			return err
		}
		// The absence of a file is worth saying only in a directory that is there.
		parent, err := view.Stat(p.Dir())
		if err != nil {
			return err
		}
		readable := n.Size == 0 || n.Content != nil
		if all[p] == nil && parent.IsDir() && readable {
			all[p] = &bundle.Item{Path: p, Head: n, Context: true}
		}
	}
	for _, p := range slices.Collect(maps.Keys(all)) {
		for _, rel := locate(h, p); rel != "/"; rel = rel.Dir() {
			if p = p.Dir(); all[p] != nil || p == "/" {
				break
			}
			n, err := view.Stat(p)
			if err != nil {
				return err
			} else if !n.IsDir() {
				n = disk.PlainDir()
			}
			all[p] = &bundle.Item{Path: p, Head: n, Context: true}
		}
	}
	return nil
}

// deletedBudget bounds the content that a bundle carries of files that are gone.
const deletedBudget = 16 << 20

// replaceBasesWithDigests gives a digest in place of its content to each base that no merge can use. That is
// enough to tell whether the importer has the same file.
func replaceBasesWithDigests(ctx context.Context, h *head.Head, survey *plan.Survey, entries []*bundle.Item) error {
	budget := int64(deletedBudget)
	for _, e := range entries {
		if e.Base.Size == 0 {
			e.Base.Content = nil
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		carry := e.Base.Size <= diff.MaxText && e.Head.Kind == tree.File
		if survey.Repos.IsInternal(e.Path) {
			carry = !strings.Contains(string(e.Path), "/objects/")
		}
		if !carry && e.Base.Size <= budget {
			carry, budget = true, budget-e.Base.Size
		}
		var err error
		if carry {
			err = checkReadable(e.Base)
		} else {
			e.Digest, err = bundle.Digest(e.Base)
		}
		if errors.Is(err, tree.ErrNoContent) || errors.Is(err, tree.ErrChanged) || errors.Is(err, fs.ErrPermission) {
			carry, e.Digest = false, "" // the importer sees a conflict
		} else if err != nil {
			return fmt.Errorf("%s: %w", h.Workspace.DisplayPath(e.Path), err)
		}
		if !carry {
			e.Base.Content = nil
		}
	}
	return nil
}

func checkReadable(n tree.Node) error {
	content, err := n.Open()
	if err != nil {
		return err
	}
	return content.Close()
}

// linked returns a copy of the entries in which each further name of a hard-linked file refers to the first name.
func linked(entries []*bundle.Item) []bundle.Item {
	list, first := make([]bundle.Item, len(entries)), map[inodeID]int{}
	for i, e := range entries {
		list[i] = *e
		if id := (inodeID{e.Head.Dev, e.Head.Ino}); e.Head.Kind == tree.File && e.Head.Links > 1 && id.ino != 0 {
			list[i].Link = first[id]
			first[id] = cmp.Or(first[id], i+1)
		}
	}
	return list
}
