package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Move links the changes at the old and the new path of something that one side renamed and the
// other changed. The two land, or are dropped, together. To holds the merged result or the
// conflict.
type Move struct {
	From, To *Change
	// Base, Live and Head are the three versions, at whichever path each side has them.
	Base, Live, Head *tree.Node
	// IsBaseUnclear means that Head lacks a save of the user's which the session may or may not have seen.
	IsBaseUnclear bool
}

// Partner returns the change at the other end of a Move, or nil.
func (c *Change) Partner() *Change {
	switch {
	case c.Move == nil:
		return nil
	case c == c.Move.From:
		return c.Move.To
	}
	return c.Move.From
}

// Vacated reports whether this is the old path of a Move, and the real file has left it already.
// A commit then has nothing to write there, and a review nothing to show.
func (c *Change) Vacated() bool { return c.Move != nil && c == c.Move.From && !c.Live.Exists() }

// Untouched reports whether the session has no change of its own at this path. What a commit does
// there follows from a change elsewhere.
func (c *Change) Untouched() bool { return c.Base == c.Head }

// AtUsersNewName reports whether c, which may be nil, is the user's new name for a file that the session changed under its old one.
func (c *Change) AtUsersNewName() bool { return c != nil && c.Move != nil && c.Untouched() }

// Versions returns the base, real and session versions that the result is merged from.
func (c *Change) Versions() (base, live, head *tree.Node) {
	if c.Move != nil && c == c.Move.To {
		return c.Move.Base, c.Move.Live, c.Move.Head
	}
	return c.Base, c.Live, c.Head
}

// A renameMerger merges across renames. It runs once each path has been decided by itself.
type renameMerger struct {
	*structure
	// identified has the removed files whose base is known from an exact copy under a new name.
	identified map[tree.Path]bool
	ctx        context.Context
	// added holds the changes at paths that have no pair.
	added map[tree.Path]*Change
	moves []plannedMove
	// renamed and renamedDirs are the session's renames.
	renamed, renamedDirs renamings
	// userRenamedTo holds the names that the user gave to files which the session changed.
	userRenamedTo map[tree.Path]bool
}

// A plannedMove names the ends of a Move by path until finish sets the pointers. Adding changes to the
// structure moves the changes in memory, so a pointer taken earlier would be stale.
type plannedMove struct {
	from, to tree.Path
	*Move
}

// mergeMoves merges each file that one side renamed and the other side changed.
//
// It costs nothing unless a file that the session changed is gone from its real path, or the
// user has changed something that the session removed.
func (s *structure) mergeMoves(ctx context.Context) error {
	if s.opts.Root == "" {
		return nil
	}
	m := &renameMerger{structure: s, ctx: ctx, added: map[tree.Path]*Change{}, userRenamedTo: map[tree.Path]bool{}}
	m.identified = m.identifyBases()
	m.restoreOldNames()
	userAdditions := m.userAdditions()
	mayBeRenamed := func(c Change) bool { return m.contested(c) || m.hadSeveralVersions(c) || m.hasUsersAttributes(c) }
	if len(userAdditions) > 0 || slices.ContainsFunc(s.all, mayBeRenamed) {
		m.findSessionRenames()
	}
	m.checkRenamedBases()
	if err := m.mergeSessionRenames(); err != nil {
		return err
	}
	if err := m.moveDirAttributes(); err != nil {
		return err
	}
	if err := m.mergeUserRenames(); err != nil {
		return err
	}
	if err := m.followListedNames(); err != nil {
		return err
	}
	for _, p := range userAdditions {
		m.moveUserAddition(p)
	}
	m.finish()
	return context.Cause(ctx)
}

// movable reports whether a change may be merged across a rename.
func (m *renameMerger) movable(c *Change) bool {
	inRepository := strings.Contains(string(c.Path)+"/", "/.git/") || m.opts.IsRepoInternal != nil && m.opts.IsRepoInternal(c.Path)
	unknown := c.pair != nil && c.pair.Unknown
	excepted := inRepository || unknown || c.YieldsToReal()
	return !excepted && c.Move == nil && !m.inDataDir(c.Path)
}

// tracked reports whether git would look for the rename of a change. Generated files that resemble
// each other are not renames.
func (m *renameMerger) tracked(c *Change) bool {
	return m.movable(c) && !m.opts.Skip(c.Path, c.Base.IsDir())
}

func (c *Change) removedFile() bool { return c.Base.Kind == tree.File && !c.Head.Exists() }

// contested reports whether the session removed a file that the user has changed or removed.
func (m *renameMerger) contested(c Change) bool {
	removed := c.Base.Exists() && !c.Base.IsDir() && !c.Head.Exists()
	userChanged := c.Conflict != "" || !c.Live.Exists()
	return removed && userChanged && m.tracked(&c)
}

// at returns the change at a path and its verdict, or nil if the path has no pair.
func (m *renameMerger) at(p tree.Path) (*Change, verdict) {
	if i, ok := m.find(p); ok {
		return &m.all[i], m.verdicts[i]
	}
	return nil, unchanged
}

func (s *structure) displayPath(p tree.Path) string {
	if p.Below(s.opts.Root) {
		return text.Quote(p.Rel(s.opts.Root))
	}
	return text.Quote(string(p))
}

// target returns the change for a path that a rename leads to, or nil if the session has a change of
// its own there or has removed a directory above it.
func (m *renameMerger) target(p tree.Path) *Change {
	for dir := p.Dir(); dir != "/"; dir = dir.Dir() {
		if c, v := m.at(dir); c != nil && v != unchanged && !c.Head.IsDir() {
			return nil
		}
	}
	live, err := tree.Live().Stat(p)
	if err != nil || m.added[p] != nil {
		return nil
	}
	if m.letterCase.isVacant(p) {
		live = tree.Node{}
	}
	head, err := m.opts.Head.Stat(p)
	if err != nil {
		return nil
	}
	if c, v := m.at(p); c != nil && (v != unchanged || c.Move != nil) {
		return nil
	}
	c := &Change{Path: p, Base: &head, Head: &head, Live: &live, Scratch: m.opts.Scratch != nil && m.opts.Scratch(p)}
	if !m.movable(c) || Database(c) != "" {
		return nil
	}
	return c
}

// mergeAt returns what would become of a pair at another path, with live as the real version.
func (m *renameMerger) mergeAt(p tree.Path, pair base.Pair, live *tree.Node) (*Change, verdict, error) {
	pair.Path = p
	merged := &Change{Path: p, Base: pair.Base, Live: live, Head: pair.Head}
	v, err := merged.resolve(pair, m.opts)
	if v != pending {
		merged.Result = live
	}
	return merged, v, err
}

// linkAsMove makes from and to one Move, with merged's versions and outcome. Neither has to have a pair.
func (m *renameMerger) linkAsMove(from, to, merged *Change) {
	move := &Move{Base: merged.Base, Live: merged.Live, Head: merged.Head}
	to.Result, to.Conflict, to.Markable = merged.Result, merged.Conflict, merged.Markable
	from.Result, from.Conflict, from.Markable = base.Nothing, "", false
	for _, c := range []*Change{from, to} {
		c.Move = move
		if i, known := m.find(c.Path); known {
			m.all[i], m.verdicts[i] = *c, pending
		} else {
			m.added[c.Path] = c
		}
	}
	m.moves = append(m.moves, plannedMove{from.Path, to.Path, move})
}

// linkAsConflict links two changes as a conflict that has no lines to merge.
func (m *renameMerger) linkAsConflict(from, to *Change, head *tree.Node, format string, args ...any) {
	m.linkAsMove(from, to, &Change{Base: from.Base, Live: to.Live, Head: head, Result: head, Conflict: fmt.Sprintf(format, args...)})
}

// finish puts the added changes among the others.
func (m *renameMerger) finish() {
	m.insert(m.added)
	for _, move := range m.moves {
		move.From, _ = m.at(move.from)
		move.To, _ = m.at(move.to)
	}
}
