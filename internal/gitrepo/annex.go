package gitrepo

import (
	"slices"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// annexObjects holds the contents of the files that git-annex commits as links. They land with their
// commits, and an undo leaves them. Unlike other objects they are removed on purpose, by
// `git annex drop`, so a removal lands, with a flag.
const annexObjects = "annex/objects"

// annexChanges returns the annexed contents that the session added and removed, as far as the real
// repository differs.
func (r *review) annexChanges() (added, dropped []string) {
	for _, rel := range r.byClass[annexObject] {
		head, live := r.head.stat(rel), r.live.stat(rel)
		switch {
		case head.Exists() && !head.IsDir() && !live.Exists():
			added = append(added, rel)
		case !head.Exists() && live.Kind == tree.File && !r.Undo:
			dropped = append(dropped, rel)
		}
	}
	return added, dropped
}

func (r *review) describeAnnex() {
	added, dropped := r.annexChanges()
	if len(added) > 0 {
		r.say("%s added", count(len(added), "git-annex object"))
	}
	if len(dropped) > 0 {
		r.say("%s dropped", count(len(dropped), "git-annex object"))
		r.flag("drops the content of %s from git-annex", count(len(dropped), "file"))
	}
}

func (r *review) addAnnexObjects() {
	added, _ := r.annexChanges()
	for _, rel := range added {
		r.take(rel)
	}
}

func (r *review) dropAnnexObjects() {
	_, dropped := r.annexChanges()
	if len(dropped) == 0 {
		return
	}
	for _, rel := range dropped {
		r.removeFile(rel)
	}
	for _, rel := range slices.Backward(r.byClass[annexObject]) {
		if !r.head.stat(rel).Exists() {
			r.removeIfEmptied(rel)
		}
	}
}
