package session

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
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A cargo is bases and heads on their way out of a session or into one, by their real paths.
type cargo map[tree.Path]*bundle.Entry

func (c cargo) sorted() []*bundle.Entry {
	return slices.SortedFunc(maps.Values(c), func(a, b *bundle.Entry) int {
		return cmp.Or(cmp.Compare(a.Place, b.Place), a.Path.Compare(b.Path))
	})
}

// chosenForExport holds the session still, and gives export what is selected.
func (s *Session) chosenForExport(ctx context.Context, sel Selection, export func(*survey, change.Picks, []*repo) error) error {
	leave, err := s.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := s.hold(ctx); err != nil {
		return err
	}
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	ch, err := s.present(v).choose(sel)
	if err != nil {
		return err
	} else if len(ch.parts) > 0 {
		return hint.New("only whole files can be exported", "name paths instead of hunks")
	}
	picks := change.Picks{}
	for c := range ch.whole {
		picks[c] = c.Result
	}
	v.repos.tie(v.plan, ch.repos, picks, resultOf)
	v.plan.Complete(picks)
	return export(v, picks, slices.DeleteFunc(slices.Clone(v.repos.list), func(one *repo) bool { return !ch.repos[one] || one.Empty }))
}

// ExportBundle writes the selected changes, with their bases, for Workspace.Import on any machine.
// A running session is paused meanwhile.
func (s *Session) ExportBundle(ctx context.Context, w io.Writer, sel Selection) error {
	return s.chosenForExport(ctx, sel, func(v *survey, picks change.Picks, repos []*repo) error {
		all, err := s.gather(v, sel, picks, repos)
		if err != nil {
			return err
		}
		if err := addFoundLFSObjects(ctx, all, repos); err != nil {
			return err
		} else if err := s.addContext(all, nil, v); err != nil {
			return err
		}
		if err := s.slimBases(ctx, v, all.sorted()); err != nil {
			return err
		}
		for _, e := range all {
			e.Place, e.Path = s.locate(e.Path)
		}
		h := bundle.Header{
			Session: s.name, Command: s.meta.Command, Created: s.meta.Created,
			UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Unsynced: s.meta.unsynced(),
		}
		return bundle.Write(ctx, w, h, linked(all.sorted()), s.w.progress("exporting"))
	})
}

// locate returns a path as one that means the same on another machine.
func (s *Session) locate(p tree.Path) (bundle.Place, tree.Path) {
	switch home := s.meta.Home; {
	case p.In(s.w.root):
		return bundle.Workspace, tree.Path("/").Join(p.Rel(s.w.root))
	case home != "" && home != "/" && p.In(home):
		return bundle.Home, tree.Path("/").Join(p.Rel(home))
	}
	return bundle.Root, p
}

// gather returns the picked changes and the unchanged paths that they need, by their real paths.
func (s *Session) gather(v *survey, sel Selection, picks change.Picks, repos []*repo) (cargo, error) {
	f, err := s.w.newFilter(sel)
	if err != nil {
		return nil, err
	}
	changes := slices.Collect(maps.Keys(picks))
	// What these real files have already may be news to others.
	for _, c := range v.plan.Moot {
		if !c.Scratch && f.match(c.Path, c.Head.IsDir()) && (c.Head.IsDir() || !c.Base.IsDir() || sel.everything()) {
			changes = append(changes, c)
		}
	}
	var unchanged []tree.Path
	for _, one := range repos {
		companions, err := gitrepo.Companions(one.sides.Base, one.sides.Dir)
		if err != nil {
			return nil, err
		}
		changes, unchanged = append(changes, one.internals...), append(unchanged, companions...)
	}
	all, inodes := cargo{}, map[uint64]bool{}
	for _, c := range changes {
		pair := findPair(v.pairs, c.Path)
		if pair != nil && c.Head.Kind != tree.Socket {
			all[c.Path] = &bundle.Entry{Path: c.Path, Base: *c.Base, Head: *c.Head, Unknown: pair.Unknown}
			inodes[c.Head.Ino] = c.Head.Kind == tree.File && c.Head.Links > 1
		}
	}
	for _, c := range v.plan.Idle {
		if inodes[c.Head.Ino] {
			unchanged = append(unchanged, c.Path)
		}
	}
	return all, s.addContext(all, unchanged, v)
}

// addContext adds paths that have not changed, and then the directories above everything.
func (s *Session) addContext(all cargo, paths []tree.Path, v *survey) error {
	head := s.head()
	for _, p := range paths {
		from := v.repos.base
		if findPair(v.pairs, p) != nil {
			from = head
		}
		n, err := from.Stat(p)
		if err != nil {
			return err
		}
		// The absence of a file is worth saying only in a directory that is there.
		parent, err := head.Stat(p.Dir())
		if err != nil {
			return err
		}
		if all[p] == nil && parent.IsDir() && (n.Size == 0 || n.Content != nil) {
			all[p] = &bundle.Entry{Path: p, Head: n, Context: true}
		}
	}
	for _, p := range slices.Collect(maps.Keys(all)) {
		for _, rel := s.locate(p); rel != "/"; rel = rel.Dir() {
			if p = p.Dir(); all[p] != nil || p == "/" {
				break
			}
			n, err := head.Stat(p)
			if err != nil {
				return err
			} else if !n.IsDir() {
				n = plainDir()
			}
			all[p] = &bundle.Entry{Path: p, Head: n, Context: true}
		}
	}
	return nil
}

// deletedBudget bounds the content that a bundle carries of files that are gone.
const deletedBudget = 16 << 20

// slimBases gives a digest in place of its content to each base that no merge can use. That is
// enough to tell whether the importer has the same file.
func (s *Session) slimBases(ctx context.Context, v *survey, entries []*bundle.Entry) error {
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
		if v.repos.internal(e.Path) {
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
			return fmt.Errorf("%s: %w", s.w.show(e.Path), err)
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

// linked returns the entries with each later name of a hard-linked head pointing to its first.
func linked(entries []*bundle.Entry) []bundle.Entry {
	list, first := make([]bundle.Entry, len(entries)), map[inodeID]int{}
	for i, e := range entries {
		list[i] = *e
		if id := (inodeID{e.Head.Dev, e.Head.Ino}); e.Head.Kind == tree.File && e.Head.Links > 1 && id.ino != 0 {
			list[i].Link = first[id]
			first[id] = cmp.Or(first[id], i+1)
		}
	}
	return list
}
