package oplog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// recordRejections notes what a decision drops, so that it is taken out of the session's commits when those
// land. It comes after recordDiscards, which has kept most of the contents already.
func (b *entryBuilder) recordRejections(ctx context.Context, d *plan.Decision) (err error) {
	rejections := d.Rejections(ctx)
	if len(rejections) == 0 {
		return nil
	}
	h, priors := b.session, map[tree.Path]prior{}
	for _, p := range b.Priors {
		priors[p.Base.Path] = p
	}
	b.Rejected = head.Discard{ID: store.NewID(), Held: *rejections[0].Held}
	landed := landedPaths(h)
	for _, r := range rejections {
		stored := head.Rejection{Path: r.Path, Before: priors[r.Path].Head, Whole: r.Whole, PartLanded: r.PartLanded || landed[r.Path]}
		if !r.Whole {
			if stored.Before, err = h.Blobs.Keep(r.Before); err != nil {
				return err
			}
		}
		if !r.Before.Exists() {
			stored.Before = blob.Version{}
		}
		if left := priors[r.Path].Left; left.Entry.Unmodified(r.Left.Entry) {
			stored.Left = left
		} else if r.Whole && r.Before.Content == nil {
			stored.Left = blob.Version{Entry: r.Left.Entry} // There are no lines to compare it with.
		} else if stored.Left, err = base.Keep(h.Blobs, r.Left); err != nil {
			return err
		}
		b.Rejected.Rejections = append(b.Rejected.Rejections, stored)
	}
	return nil
}

// landedPaths returns the real files that the session's commits have written.
func landedPaths(h *head.Head) map[tree.Path]bool {
	paths := map[tree.Path]bool{}
	for id := range standingCommits(h) {
		body, _ := bodyFormat.Read(string(entryDir(h.Workspace, id).Join("record"))) // Its changes then count as not landed.
		for _, f := range body.Files {
			paths[f.Path] = true
		}
	}
	return paths
}

// storeRejections does an entry's part in the session's rejections. A full disk must not stop a discard.
func storeRejections(h *head.Head, body *entryBody) error {
	err := head.SetRejected(h, body.Rejected, !body.Withdraws)
	if store.IsFull(err) && !body.Withdraws {
		h.Workspace.Notify("the disk is too full to note what is discarded, so the session's git commits may still hold it")
		return nil
	}
	return err
}

// reverseRejections makes an undo withdraw the rejections that its entry made, or the other way round.
// Those at paths that the undo leaves as they are stay as they are too.
func (u *Undoer) reverseRejections(skipped []plan.Conflict) {
	d := u.record.Rejected
	d.Rejections = slices.DeleteFunc(slices.Clone(d.Rejections), func(r head.Rejection) bool {
		return slices.ContainsFunc(skipped, func(c plan.Conflict) bool { return c.Path == u.Session.Workspace.DisplayPath(r.Path) })
	})
	u.builder.Rejected, u.builder.Withdraws = d, !u.record.Withdraws
}

// recordCleaning makes the session's repository the cleaned one that lands, so that the session carries on
// from the rewritten commits. It returns the paths that it has seen to.
func (b *entryBuilder) recordCleaning(survey *plan.Survey, repo *plan.Repo) (map[tree.Path]bool, error) {
	if repo.Cleaning == nil || survey.Touched == nil {
		return nil, nil
	}
	h, done := b.session, map[tree.Path]bool{}
	view, files := h.View(), maps.Clone(repo.Cleaning.Files)
	for _, p := range repo.Cleaning.Withheld {
		files[p] = tree.Node{}
	}
	for _, p := range slices.SortedFunc(maps.Keys(files), tree.Path.Compare) {
		next := files[p]
		now, err := view.Stat(p)
		if err != nil {
			return nil, err
		}
		isObject := strings.Contains("/"+p.Rel(repo.Sides.Dir), "/objects/")
		switch {
		case isObject && !now.Exists():
			now = next // An undo leaves objects, since later commits may need them.
		case isObject && (h.Running || p.Dir().Base() == "pack"):
			// A running git may be about to use the object, and a pack has others. Such a file stays, but is no
			// longer a change. The amendment keeps it for an undo.
			next = now
		}
		kept, err := h.Blobs.Keep(next)
		if err != nil {
			return nil, err
		}
		kept.Entry.Ino, kept.Entry.Btime = 0, 0
		a := head.Amendment{Action: head.SetVersion, Record: base.Of(p, kept), Head: kept}
		a.Record.Landed, a.Record.From = !isObject, h.Bases.Get(p).Origin()
		if err := b.add(a, &now, new(h.Blobs.Node(kept))); err != nil {
			return nil, err
		}
		b.Priors[len(b.Priors)-1].Cleaned, done[p] = !isObject, true
	}
	return done, nil
}

// keepLaterGitWork has an undo leave the session on the rewritten commits if it has built on them since. It
// leaves an index that has changed in any case. Only the bases of those files then go back.
func (u *Undoer) keepLaterGitWork(changedSince func(tree.Path) (bool, error)) (err error) {
	changed, builtOn := map[int]bool{}, false
	for i, was := range u.record.Priors {
		if !was.Cleaned {
			continue
		} else if changed[i], err = changedSince(was.Base.Path); err != nil {
			return err
		}
		builtOn = builtOn || changed[i] && was.Base.Path.Base() != "index"
	}
	for i := range changed {
		if builtOn || changed[i] {
			u.record.Amendments[i].Action = head.SetBase
		}
	}
	if builtOn {
		u.Notes = append(u.Notes, "the session has built on the rewritten commits, so it keeps those")
	}
	return nil
}
