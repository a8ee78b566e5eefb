package oplog

import (
	"cmp"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// recordDiscards records the amendments that take the dropped changes out of the session.
func (b *entryBuilder) recordDiscards(d *plan.Decision) error {
	files := d.Survey.Files
	dropped := map[*change.Change]bool{}
	for c := range d.Drop {
		dropped[c] = true
	}
	for _, c := range d.AlsoOnBranch {
		dropped[c] = true
	}
	all := slices.Concat(files.Changes, d.AlsoOnBranch, files.RepoInternals)
	for _, repo := range d.DropRepos {
		held := d.Survey.HeldBack(repo)
		all = append(all, held...)
		for _, c := range slices.Concat(repo.Internals, held) {
			dropped[c] = true
		}
	}
	stays := map[tree.Path]bool{}
	for _, c := range all {
		for p := c.Path; (!dropped[c] || d.Parts[c] != nil) && !stays[p]; p = p.Dir() {
			stays[p] = true
		}
	}
	for _, c := range d.SharedDeletions() {
		if !dropped[c] {
			all, dropped[c] = append(all, c), true
		}
	}
	shared := d.Survey.SharedObjects()
	for _, c := range all {
		// A repository's directory is needed for as long as a hook, say, is pending in it.
		stillNeeded := stays[c.Path] && c.Head.IsDir() && d.Survey.Repos.IsInternal(c.Path)
		holdsPrunedObjects := shared[c.Path] && !c.Live.Exists()
		if !dropped[c] || stillNeeded || holdsPrunedObjects {
			continue
		}
		a, left := head.FollowAmendment(head.FollowRealTree, c.Path), c.Live
		var err error
		// A data directory follows the real one even in a frozen session. Its changes are all that the two
		// differ by, and are not all that leads back to its base.
		_, inDataDir := files.DataDirOf(c.Path)
		switch part := d.Parts[c]; {
		case part != nil:
			left = plan.PartOf(c.Result, c.Live, part.Remaining)
			a, err = b.session.PutAmendment(c.Path, *left, *c.Live)
		case shared[c.Path]:
			a.Action = head.FollowReal
		case d.Survey.Repos.Rewinds(c) && !inDataDir:
			left = c.Base
			a, err = b.session.PutAmendment(c.Path, *left, *left)
		case stays[c.Path]:
			a.Action = head.FollowReal
		}
		if err = cmp.Or(err, b.add(a, c.Head, left)); err != nil {
			return err
		}
	}
	b.Amendments = plan.OutdateBuilds(b.session, d.Survey, b.Amendments)
	return nil
}
