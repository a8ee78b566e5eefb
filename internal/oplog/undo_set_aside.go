package oplog

import (
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// returnSetAsideRefs gives the session the refs, such as wouldbe/SESSION, under which the entry saved what
// could not land on the session's own. It is for a session that has followed the user's refs since. The undo
// removes the real ones, and nothing else leads to those commits.
func (u *Undoer) returnSetAsideRefs(changedSince func(tree.Path) (bool, error)) error {
	hasPrior := map[tree.Path]bool{}
	for _, was := range u.record.Priors {
		hasPrior[was.Base.Path] = true
	}
	for i, f := range u.record.Files {
		setAside := f.Repository && f.After.Entry.Kind == tree.File && gitrepo.IsSetAsideRef(f.Path)
		if !setAside || hasPrior[f.Path] {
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
