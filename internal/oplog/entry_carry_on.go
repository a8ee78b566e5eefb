package oplog

import (
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// recordCarryOn records the amendments for a session whose work has gone onto the branch that it is on.
// The session keeps that work, as it does after any other commit, and its HEAD moves to the new commit.
func (b *entryBuilder) recordCarryOn(survey *plan.Survey, repo *plan.Repo, landed change.Picks) error {
	done, err := b.recordCleaning(survey, repo)
	if err != nil {
		return err
	}
	set := map[tree.Path]bool{}
	for _, e := range repo.CarryOn {
		set[e.Path] = true
		replaced, err := b.session.View().Stat(e.Path)
		if err != nil {
			return err
		}
		amendment, err := b.session.PutAmendment(e.Path, e.Head, e.Base)
		if err != nil {
			return err
		}
		if err := b.add(amendment, &replaced, &e.Head); err != nil {
			return err
		}
	}
	for _, c := range slices.AppendSeq(slices.Clone(repo.Internals), maps.Keys(landed)) {
		if done[c.Path] || set[c.Path] {
			continue
		}
		if err := b.recordLandedPath(survey, c, nil, blob.Version{}, false); err != nil {
			return err
		}
	}
	return nil
}
