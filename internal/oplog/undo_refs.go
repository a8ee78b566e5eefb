package oplog

import (
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// returnOtherRefs gives the session the refs on which the entry put its commits in place of the session's own:
// wouldbe/SESSION, or the user's branch after a rebase or a squash. It is for a session that has followed the
// user's refs since. The undo takes the real ones back, and nothing else leads to those commits.
func (u *Undoer) returnOtherRefs(changedSince func(tree.Path) (bool, error)) error {
	hasPrior := map[tree.Path]bool{}
	for _, was := range u.record.Priors {
		hasPrior[was.Base.Path] = true
	}
	for i, f := range u.record.Files {
		isRef := f.Repository && f.After.Entry.Kind == tree.File && gitrepo.IsLooseRef(f.Path)
		if !isRef || hasPrior[f.Path] {
			continue
		}
		if changed, err := changedSince(f.Path); err != nil {
			return err
		} else if changed {
			continue
		}
		landed, before := u.pairs[i].Base, u.pairs[i].Head
		a, err := u.Session.PutAmendment(f.Path, head.WithContent(f.Path, *landed), *before)
		if err != nil {
			return err
		}
		a.Restamp = true
		u.builder.Amendments = append(u.builder.Amendments, a)
	}
	return nil
}
