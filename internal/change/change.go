// Package change works out what a commit would do now, and turns a choice among those changes into
// edits. It compares three versions of each path: the base, which the session started from; the head,
// which the session has now; and the live version, which is the user's real file. It writes nothing.
package change

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Change is a path at which a commit has something to do. Its nodes are shared: do not change them.
type Change struct {
	Path             tree.Path
	Base, Head, Live *tree.Node
	// Result is what a commit puts there. For a conflict, it is the session's version.
	Result *tree.Node
	// Conflict says why the change cannot land as it is.
	Conflict string
	// Markable means that the conflict is in lines of text, which markers can show.
	Markable bool
	// InUse means that the conflict is with a running server, so the session's version cannot be chosen.
	InUse bool
	// Incomplete means that the session's version cannot be chosen, because it would land only in part. The session
	// has only some files of a DataDir, or it has moved the file to a name that is no change.
	Incomplete bool
	// Scratch is set for a path, such as a cache, that never conflicts: the real file wins.
	Scratch bool
	// History is set for a file that, like scratch, never conflicts.
	History HistoryFormat
	// Implied marks a directory that comes or goes with what is below it, and needs no line of its own.
	// It also marks a change that is Vacated.
	Implied bool
	// Move is set at both paths of something that one side renamed and the other changed.
	Move *Move

	// pair is what the change was made from. It is nil for a change that planning added, such as one at
	// the path that a rename leads to.
	pair *base.Pair
	// detached marks a path of Options.Detached, whose Live is its base and not the real file.
	detached bool
}

// A Plan is all that a commit of a set of pairs would do.
type Plan struct {
	// Occupied is set by MarkInUse.
	Occupied []OccupiedDir
	// Changes are in the order of tree.Path.Compare.
	Changes []*Change
	// NothingToDo lists the paths that differ from their base and yet leave nothing to do: the real file
	// has the change already, or they are scratch and the real file has changed too.
	NothingToDo []*Change
	// RepoInternals lists the paths of Options.Raw at which the head differs from the base.
	RepoInternals []*Change
	// Unchanged lists the paths that were touched and not changed.
	Unchanged []*Change
	// Workspace is for MarkInUse, which never takes the workspace for a server's data directory.
	Workspace tree.Path

	// unchangedDetached has the pairs of Options.Detached that are no change. They are in none of the lists above.
	unchangedDetached []base.Pair
	// dataDirs are those that the session has touched.
	dataDirs    []DataDir
	respellings []respelling
	// undo is Options.Undo.
	undo bool
}

// Options adjust a Plan.
type Options struct {
	Search
	// Scratch reports the paths that never conflict. It may be nil.
	Scratch func(tree.Path) bool
	// IsRepoInternal reports the paths that are never merged or in conflict, because another planner decides
	// them. They are only sorted into Plan.RepoInternals and Plan.Unchanged. It may be nil.
	IsRepoInternal func(tree.Path) bool
	// History says which paths are histories. It may be nil.
	History func(tree.Path) HistoryFormat
	// Detached reports the paths whose real version has nothing to do with the session's. They are compared
	// with their bases alone, and must not land. It may be nil.
	Detached func(tree.Path) bool
	// IsFrozen reports the paths at which Head keeps its version whatever the user does. It may be nil.
	IsFrozen func(tree.Path) bool
	// Excluded reports the paths that are never a change. It may be nil.
	Excluded func(tree.Path) bool
	// Since is when the session was made.
	Since int64
	// Undo means that the head is what a commit replaced, and the base what it wrote.
	Undo bool
	// Other names the side that is not the user, in reasons: "the session".
	Other string
}

// A verdict says in which list of the Plan a path belongs.
type verdict uint8

const (
	unchanged    verdict = iota // the head equals the base
	nothingToDo                 // the head differs from the base, but a commit writes nothing
	pending                     // a commit has something to write, or a conflict
	repoInternal                // the planner for git repositories decides
)

// New compares pairs, which are in order, with the real files.
func New(ctx context.Context, pairs []base.Pair, opts Options) (*Plan, error) {
	if opts.Detached != nil {
		return newWithDetached(ctx, pairs, opts)
	}
	pairs, letterCase := separateRespellings(pairs, opts.Root)
	s := structure{opts: opts, letterCase: letterCase, all: make([]Change, len(pairs)), verdicts: make([]verdict, len(pairs))}
	err := tree.Spread(ctx, len(pairs), func(from, to int) error {
		live := tree.Live().Cursor()
		defer live.Close()
		var absent tree.Path
		for i := from; i < to; i++ {
			p, c := pairs[i], &s.all[i]
			*c = Change{Path: p.Path, Base: p.Base, Head: p.Head, Live: base.Nothing, pair: &pairs[i]}
			c.Scratch = opts.Scratch != nil && opts.Scratch(p.Path)
			if knownAbsent := absent != "" && p.Path.In(absent); !knownAbsent && !letterCase.isVacant(p.Path) {
				var earlier tree.Entry
				if p.Observed {
					earlier = p.Base.Entry
				}
				if now, err := live.StatAgain(p.Path, earlier); err != nil {
					return err
				} else if now.Exists() {
					c.Live = &now
				} else {
					absent = p.Path
				}
			}
			var err error
			if s.verdicts[i], err = c.resolve(p, opts); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.plan(ctx)
}

// Between compares each pair's base with its head. It reads no real file: each change has its
// base as the live version too.
func Between(pairs []base.Pair, scratch func(tree.Path) bool) (*Plan, error) {
	p := &Plan{}
	for _, pair := range pairs {
		if same, err := Equal(pair.Base, pair.Head); err != nil {
			return nil, err
		} else if !same {
			p.Changes = append(p.Changes, &Change{
				Path: pair.Path, Base: pair.Base, Live: pair.Base, Head: pair.Head, Result: pair.Head, Scratch: scratch(pair.Path),
			})
		}
	}
	p.markImplied()
	return p, nil
}

// resolve decides one path, without regard to any other path.
func (c *Change) resolve(p base.Pair, opts Options) (verdict, error) {
	if c.Head.Kind == tree.Socket && c.Base.Kind != tree.Socket {
		c.Head = base.Nothing // the server that listened on this socket ended with the run
	}
	// A directory's stamp says nothing of its contents, so only other kinds can be proved unmodified.
	stampIsProof := !p.Unknown && !c.Base.IsDir()
	unmodified := stampIsProof && c.Base.Unmodified(c.Live.Entry) && c.Base.SameInode(c.Live.Entry)
	if unmodified && c.Base.Content == nil {
		c.Base = c.Live
	}
	c.Result = c.Head
	if !p.Unknown && sameAttrs(c.Base, c.Head) {
		if same, err := sameContent(c.Base, c.Head, p.Same); same || err != nil {
			return unchanged, err
		}
	}
	if opts.IsRepoInternal != nil && opts.IsRepoInternal(c.Path) {
		return repoInternal, nil
	}
	if opts.History != nil && !c.Head.IsDir() && !c.Live.IsDir() {
		c.History = opts.History(c.Path)
	}
	if unmodified {
		return pending, nil
	}
	if same, err := Equal(c.Head, c.Live); same || err != nil {
		return nothingToDo, err
	}
	if !p.Unknown {
		if same, err := Equal(c.Base, c.Live); same || err != nil {
			return pending, err
		}
	}
	bothMadeDir := c.Head.IsDir() && c.Live.IsDir() && !c.Base.IsDir()
	if c.Scratch || bothMadeDir {
		return nothingToDo, nil
	}
	if c.History != NoHistory {
		return c.mergeHistory(p), nil
	}
	if err := c.merge(p, opts); err != nil || c.Conflict != "" {
		return pending, err
	}
	if same, err := Equal(c.Result, c.Live); same || err != nil {
		return nothingToDo, err
	}
	return pending, nil
}

// tracksOwners is true only for the machine's real root. Any other user, including the root of
// `unshare -r`, sees other users' files under a stand-in owner inside a session, and cannot change a
// file's owner.
var tracksOwners = sync.OnceValue(sandbox.IsRealRoot)

func sameAttrs(a, b *tree.Node) bool {
	samePerm := a.Perm == b.Perm || a.Kind == tree.Symlink
	if a.Kind != b.Kind || !samePerm || a.Xattrs != b.Xattrs {
		return false
	}
	sameOwner := a.UID == b.UID && a.GID == b.GID
	return sameOwner || !tracksOwners()
}

// sameContent compares two contents, unless they are already known to be the same. Content that
// cannot be read counts as different.
func sameContent(a, b *tree.Node, known bool) (bool, error) {
	if known || a == b {
		return true, nil
	}
	same, err := tree.SameContent(*a, *b)
	if unreadable(err) {
		return false, nil
	}
	return same, err
}

func unreadable(err error) bool {
	return errors.Is(err, tree.ErrNoContent) || errors.Is(err, tree.ErrChanged) || errors.Is(err, fs.ErrPermission)
}

// Equal reports whether two versions are alike in type, content, mode and extended attributes.
func Equal(a, b *tree.Node) (bool, error) {
	if !sameAttrs(a, b) {
		return false, nil
	}
	return sameContent(a, b, false)
}

// index returns where p is, or would be, among the changes.
func (p *Plan) index(path tree.Path) (int, bool) {
	return slices.BinarySearchFunc(p.Changes, path, func(c *Change, p tree.Path) int { return c.Path.Compare(p) })
}

// Find returns the change at a path, or nil.
func (p *Plan) Find(path tree.Path) *Change {
	if i, ok := p.index(path); ok {
		return p.Changes[i]
	}
	return nil
}

// Under returns the changes at and below a path.
func (p *Plan) Under(path tree.Path) []*Change {
	from, _ := p.index(path)
	to := from
	for to < len(p.Changes) && p.Changes[to].Path.In(path) {
		to++
	}
	return p.Changes[from:to]
}

// YieldsToReal reports whether the change gives way to the real file: it is dropped wherever an ordinary
// change would be a conflict.
func (c *Change) YieldsToReal() bool { return c.Scratch || c.History != NoHistory }

// RemovesDir reports whether the change takes a real directory away.
func (c *Change) RemovesDir() bool { return c.Live.IsDir() && !c.Result.IsDir() }

// AddsDir reports whether the change makes a directory.
func (c *Change) AddsDir() bool { return c.Result.IsDir() && !c.Live.IsDir() }
