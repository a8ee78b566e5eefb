package session

import (
	"cmp"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// drop takes the session back to the real files at what is dropped.
func (r *recorder) drop(d *decision) error {
	plan := d.review.v.plan
	dropped := map[*change.Change]bool{}
	for c := range d.drop {
		dropped[c] = true
	}
	for _, one := range d.dropRepos {
		for _, c := range one.internals {
			dropped[c] = true
		}
	}
	stays := map[tree.Path]bool{}
	all := slices.Concat(plan.Changes, plan.Raw)
	for _, c := range all {
		for p := c.Path; (!dropped[c] || d.parts[c] != nil) && !stays[p]; p = p.Dir() {
			stays[p] = true
		}
	}
	for _, c := range all {
		// A repository's directory is needed for as long as a hook, say, is pending in it.
		if !dropped[c] || stays[c.Path] && c.Head.IsDir() && d.review.v.repos.internal(c.Path) {
			continue
		}
		a, left := following(followAll, c.Path), c.Live
		var err error
		if part := d.parts[c]; part != nil {
			left = partOf(c.Result, c.Live, part.Remaining)
			a, err = r.s.putting(c.Path, *left, *c.Live)
		} else if d.review.v.repos.rewinds(c) {
			left = c.Base
			a, err = r.s.putting(c.Path, *left, *left)
		} else if stays[c.Path] {
			a.Action = follow
		}
		if err = cmp.Or(err, r.add(a, c.Head, left)); err != nil {
			return err
		}
	}
	r.Amendments = outdateBuilds(r.s, d.review.v, r.Amendments)
	return nil
}
