package session

import (
	"context"
	"os"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func plainDir() tree.Node {
	return tree.Node{Entry: tree.Entry{Kind: tree.Directory, Perm: 0o755, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}
}

// planSession plans the amendments that make the entry's changes pending again.
func (u *undoer) planSession(ctx context.Context, r *recorder, d *decision) error {
	s := u.s
	var now []base.Pair
	surveyed := false
	// changedSince reports whether the session has a change of its own at p.
	changedSince := func(p tree.Path) (changed bool, err error) {
		if !surveyed {
			surveyed = true
			if _, now, err = s.pairs(ctx); err != nil {
				return false, err
			}
		}
		pair := findPair(now, p)
		if pair == nil || pair.Same {
			return false, nil
		}
		from := withContent(p, *pair.Base)
		same, err := change.Equal(&from, pair.Head)
		return !same, err
	}
	var conflicts []Conflict
	for i, was := range u.record.Priors {
		done, p := u.record.Amendments[i], was.Base.Path
		a := amendment{Record: was.Base}
		current := s.ledger.Get(p)
		if was.MovedTo != "" && !current.Landed {
			// The session has let go of the old name, so the change is pending again under the new one.
			p, current = was.MovedTo, base.Record{Path: was.MovedTo}
		}
		changed, err := false, error(nil)
		if done.Action != rebase || !current.Like(done.Record) && !current.Landed {
			if changed, err = changedSince(p); err != nil {
				return err
			}
		}
		switch pair := findPair(u.pairs, p); {
		case done.Action != rebase:
			var ok bool
			if a, ok, err = u.restoreHead(was, changed); !ok {
				conflicts = append(conflicts, Conflict{s.w.show(p), "the session has changed it again since"})
				continue
			}
		case current.Like(done.Record) || current.Landed:
			a.Restamp = pair != nil && len(was.Base.Versions) == 1 && was.Base.Versions[0].Entry.SameInode(u.before(p))
			a.Restamp = a.Restamp && (pair.Head.IsDir() || was.Base.Versions[0].Entry.Unmodified(u.before(p)))
		case pair == nil:
			continue
		default:
			// The session has let go of the path, and so has seen what landed.
			a, err = s.putting(p, withContent(p, *pair.Base), *pair.Head)
			if a.Restamp = true; changed || pair.Base.Size > 0 && a.Head.Ref.File == "" {
				a.Action = rebase
			}
		}
		if err != nil {
			return err
		}
		r.Amendments = append(r.Amendments, a)
	}
	if conflicts != nil && u.choice != Skip && u.choice != KeepReal {
		return hint.With(&ConflictError{conflicts}, "--on-conflict skip keeps the session's newer version, and session takes the older one")
	}
	d.conflicts = append(d.conflicts, conflicts...)
	return u.takeBackDonated(r, d)
}

func (u *undoer) before(p tree.Path) tree.Entry {
	i, _ := slices.BinarySearchFunc(u.record.Files, p, func(f fileRecord, p tree.Path) int { return f.Path.Compare(p) })
	return u.record.Files[i].Before
}

// restoreHead puts back a version that the entry took out of the head, merged with what the session
// has done to the path since. It is false if the two do not merge.
func (u *undoer) restoreHead(was prior, changed bool) (a amendment, ok bool, err error) {
	s, p := u.s, was.Base.Path
	a = amendment{Action: put, Record: was.Base, Head: was.Head}
	if !changed || u.choice == KeepSession {
		return a, true, nil
	}
	head, err := s.head().Stat(p)
	if err != nil {
		return a, true, err
	}
	left, old := s.blobs.Node(was.Left), s.blobs.Node(was.Head)
	for _, n := range []*tree.Node{&left, &old} {
		if same, err := change.Equal(&head, n); same || err != nil {
			return a, true, err
		}
	}
	texts, ok := (&change.Change{Base: &left, Live: &head, Head: &old}).Texts()
	if !ok || texts.Base == nil && left.Size > 0 {
		return a, false, nil
	}
	merged := diff.Merge(texts.Base, texts.Live, texts.Head)
	if !merged.Clean() && u.choice != Markers {
		return a, false, nil
	}
	a.Head, err = s.blobs.Keep(old.WithBytes(merged.Markers("since", "discarded")))
	// The newer head may hold edits of the user's that only the newer base accounts for.
	if current := s.ledger.Get(p); !current.Drop && left.Exists() && current.Origin() == was.Base.Origin() {
		a.Record = current
	}
	return a, true, err
}

// takeBackDonated copies into the head what the commit renamed out of it.
func (u *undoer) takeBackDonated(r *recorder, d *decision) error {
	lost := 0
	for _, f := range u.record.Files {
		if !f.Donated {
			continue
		}
		a := amendment{Action: put, Record: base.Record{Path: f.Path}, Head: blob.Version{Entry: f.After.Entry}}
		if f.After.Entry.Size > 0 {
			c := d.review.v.plan.Find(f.Path)
			if c == nil || d.land[c] == nil || c.Live.Kind != tree.File {
				lost++
				continue
			}
			var err error
			if a.Head, err = u.s.blobs.Keep(*c.Live); err != nil {
				return err
			}
		}
		r.Amendments = append(r.Amendments, a)
	}
	if lost > 0 {
		u.notes = append(u.notes, text.Count(lost, "file")+" that you have deleted or kept are not pending again")
	}
	return nil
}
