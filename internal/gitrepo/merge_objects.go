package gitrepo

import (
	"maps"
	"path"
	"slices"
)

// An objectMerger plans the objects that land: those of git, of Git LFS and of git-annex.
type objectMerger struct {
	*comparison
	edits         *editPlan
	writer        *objectWriter
	lfs           *lfsStore
	finder        *changeFinder
	shallowMerger *shallowMerger
}

func (m *objectMerger) addObjects() {
	for rel, n := range m.objects.newObjectFiles {
		m.edits.put(rel, n)
	}
	m.lfs.addNewObjects()
	m.addAnnexObjects()
}

func (m *objectMerger) addAnnexObjects() {
	added, _ := m.finder.annexChanges()
	for _, rel := range added {
		m.edits.copyFromSession(rel)
	}
}

func (m *objectMerger) dropAnnexObjects() {
	_, dropped := m.finder.annexChanges()
	if len(dropped) == 0 {
		return
	}
	for _, rel := range dropped {
		m.edits.removeFile(rel)
	}
	for _, rel := range slices.Backward(m.byClass[annexObject]) {
		if !m.head.stat(rel).Exists() {
			m.edits.removeIfEmptied(rel)
		}
	}
}

// newRevisions returns the input for rev-list that selects the objects which the edits refer to, without
// those that the real repository's refs already reach.
func (m *objectMerger) newRevisions() string {
	return idLines(slices.Sorted(maps.Keys(m.edits.requiredObjects))) + exclusionLines(m.objects.realTips())
}

// completeObjects makes sure that each object which the edits refer to will have its full history, its LFS
// objects and its shallow boundaries once the edits land.
func (m *objectMerger) completeObjects() {
	if len(m.edits.requiredObjects) == 0 || m.err != nil {
		return
	}
	revisions := m.newRevisions()
	m.restoreObjects(revisions)
	m.lfs.restorePruned(revisions)
	m.shallowMerger.addBoundaries(revisions)
}

// restoreObjects checks that the git objects which revisions selects exist. If the user has pruned some,
// it plans a new pack that brings them back.
func (m *objectMerger) restoreObjects(revisions string) {
	var partial []string
	if slices.ContainsFunc(m.live.list("objects/pack"), func(name string) bool { return path.Ext(name) == ".promisor" }) {
		partial = []string{"--missing=allow-any"}
	}
	m.objects.runGit(revisions, append([]string{"rev-list", "--objects", "--quiet", "--stdin"}, partial...)...)
	if !m.objects.usedFallback || m.err != nil {
		return
	}
	m.writer.storePack(revisions, append([]string{"--revs", "--non-empty"}, partial...)...)
}
