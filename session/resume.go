package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// resume readies a stopped session for another run. On overlay it lets go of whatever no longer
// differs from the real files, so that the command sees the user's later edits there.
func (s *Session) resume(ctx context.Context) error {
	// The next run's start would make the real files as they are now pass for the last run's bases.
	if err := s.ledger.Unsaved(); err != nil {
		return hint.With(err, cmp.Or(hint.Of(err), "discard some of the session's changes, or "+howToMakeRoom))
	}
	if err := s.storeDueCheckpoint(ctx); err != nil || !slices.ContainsFunc(s.areas, func(a area) bool { return a.Base() == nil }) {
		return err
	}
	v, err := s.survey(ctx)
	if err == nil {
		v, err = s.catchUp(ctx, v, false)
	}
	if err != nil {
		return err
	}
	needed := map[tree.Path]bool{}
	need := func(p tree.Path) {
		for ; p != "" && !needed[p]; p = p.Dir() {
			needed[p] = true
		}
	}
	for _, c := range slices.Concat(v.plan.Changes, v.plan.Raw) {
		need(c.Path)
		need(change.Database(c))
	}
	for _, c := range v.plan.Idle {
		// One that is still the real version may carry an mtime that the command wants.
		if v.repos.needs(c.Path) || !c.Head.IsDir() && c.Head.Exists() && c.Base.Unmodified(c.Live.Entry) && !s.ledger.Get(c.Path).Landed {
			need(c.Path)
		}
	}
	var amendments []amendment
	for _, c := range slices.Concat(v.plan.Idle, v.plan.Moot) {
		// A directory that is just as it was is left, or each resume would have its mount points to undo.
		stale := !c.Head.IsDir() || !c.Base.SameInode(c.Live.Entry) || c.Base.Perm != c.Live.Perm || findPair(v.pairs, c.Path) != nil && findPair(v.pairs, c.Path).Covers
		if a := s.areaOf(c.Path); a != nil && a.Base() == nil && stale && !needed[c.Path] {
			how := forget
			if _, moot := slices.BinarySearchFunc(v.plan.Moot, c, byPath); moot && !c.Scratch && c.Head.Kind == tree.File && c.Live.Kind == tree.File {
				how = follow // even at the cost of a copy: its old base would hide the command's taking that back
			}
			amendments = append(amendments, following(how, c.Path))
		}
	}
	return s.amend(ctx, append(amendments, s.strayRecords(v)...))
}

func byPath(a, b *change.Change) int { return a.Path.Compare(b.Path) }

// strayRecords returns the amendments that drop the bases of paths which the session has made and
// removed again, and that delete for good those which it removed after they were committed.
func (s *Session) strayRecords(v *survey) (amendments []amendment) {
	for _, p := range s.ledger.Paths() {
		if a := s.areaOf(p); a == nil || a.Base() != nil {
			continue
		}
		pair, r := findPair(v.pairs, p), s.ledger.Get(p)
		switch {
		case pair == nil && !v.repos.needs(p):
			amendments = append(amendments, amendment{Record: base.Record{Path: p, Drop: true}})
		case pair != nil && r.Landed && !pair.Head.Exists() && v.plan.Find(p) != nil:
			amendments = append(amendments, amendment{Action: put, Record: r})
		}
	}
	return amendments
}
