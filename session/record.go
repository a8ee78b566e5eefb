package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A record is the body of a log entry: what is needed to finish it after a crash, and to undo it.
// Its contents are in the session's blobs.
type record struct {
	Files      []fileRecord
	Amendments []amendment
	// Priors say how the session was before each of the Amendments.
	Priors []prior
	// Touches are applied to real files once Files have landed. They are not undone.
	Touches []mtime.Touch
}

// A fileRecord is one edit of a real path. The receipt says where Before is kept.
type fileRecord struct {
	Path   tree.Path
	Before tree.Entry
	After  blob.Version
	// Repository marks a file that gitrepo planned.
	Repository bool
	// Donated marks a file that was renamed out of the head.
	Donated bool
}

type prior struct {
	Base base.Record
	// Head is the version that the amendment replaced with Left, unless it left the head alone.
	Head, Left blob.Version
	// MovedTo is where the path's change landed, if the user had renamed it.
	MovedTo tree.Path
}

var recordFormat = store.Format[record]{Name: "record", Version: 1}

// A recorder builds the record and the job of one commit, discard or undo.
type recorder struct {
	s *Session
	record
	job commit.Job
}

// carryOut does what a decision says, and returns its entry's ID.
func (s *Session) carryOut(ctx context.Context, d *decision, e entry) (int, error) {
	if len(d.land)+len(d.drop)+len(d.landRepos)+len(d.dropRepos) == 0 {
		if e.Ends {
			return 0, s.drop(len(d.review.v.pairs))
		}
		return 0, nil
	}
	if len(d.drop)+len(d.parts)+len(d.dropRepos) > 0 || d.elsewhere {
		if err := s.storeDueCheckpoint(ctx); err != nil {
			return 0, err
		}
	}
	r := &recorder{s: s}
	if d.elsewhere {
		d.land, d.drop, d.dropRepos = nil, d.land, d.landRepos
	}
	if err := r.land(ctx, d, e.Ends); err != nil {
		return 0, err
	}
	s.spareRenamed(d)
	if err := r.drop(d); err != nil {
		return 0, err
	}
	r.keepVacatedDeletions(d.review.v.plan)
	return s.transact(ctx, e, r.record, r.job)
}

func (r *recorder) add(a amendment, replaced, left *tree.Node) (err error) {
	p := prior{Base: r.s.ledger.Get(a.Record.Path)}
	if a.Action != rebase {
		if p.Head, err = r.s.blobs.Keep(*replaced); err == nil {
			p.Left, err = base.Keep(r.s.blobs, *left)
		}
	}
	r.Amendments, r.Priors = append(r.Amendments, a), append(r.Priors, p)
	return err
}

// addFiles records the edits, and keeps what they write for an undo to merge with.
func (r *recorder) addFiles(ctx context.Context, edits []tree.Edit, repository bool) error {
	private := r.s.w.state.private()
	start := len(r.Files)
	if start == 0 {
		r.job.Edits = edits // they may be very many, so spare the copy
	} else {
		r.job.Edits = append(r.job.Edits, edits...)
	}
	r.Files = append(r.Files, make([]fileRecord, len(edits))...)
	return tree.Spread(ctx, len(edits), func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			e, f := edits[i], &r.Files[start+i]
			if inAny(e.Path, private) {
				return hint.New(fmt.Sprintf("%s is wouldbe's own state", e.Path), "leave it out with --exclude")
			}
			*f = fileRecord{e.Path, e.Old.Entry, blob.Version{Entry: e.New.Entry, Digest: e.New.Digest}, repository, r.donated(e.Path)}
			if !f.Donated && !r.s.places.scratch(e.Path) {
				f.After, err = base.Keep(r.s.blobs, e.New)
			}
		}
		return err
	})
}

func (r *recorder) donated(p tree.Path) bool {
	for ; len(r.job.Donors) > 0 && p != "/"; p = p.Dir() {
		if dir, ok := r.job.Donors[p]; ok && dir.Below(r.s.areaOf(p).Dir) {
			return true
		}
	}
	return false
}

func (r *recorder) land(ctx context.Context, d *decision, ends bool) error {
	s, v := r.s, d.review.v
	edits, touches, err := commitEdits(s, d)
	if err != nil {
		return err
	}
	r.Touches = touches
	if ends && !slices.ContainsFunc(d.landRepos, func(one *repo) bool { return one.Whole }) {
		if err := r.findDonors(v, edits); err != nil {
			return err
		}
	}
	r.findLinks(v, edits)
	if err := r.addFiles(ctx, edits, false); err != nil {
		return err
	}
	for _, f := range r.Files {
		if c := v.plan.Find(f.Path); c != nil && !f.Donated {
			note := r.landed
			if c.Move != nil && c == c.Move.To {
				note = r.landedMove
			}
			if err := note(v, c, d.land[c], f.After, d.parts[c] != nil); err != nil {
				return err
			}
		}
	}
	return r.landRepos(ctx, d)
}

func (r *recorder) landRepos(ctx context.Context, d *decision) error {
	if err := r.addFiles(ctx, d.review.v.repos.holders(d), true); err != nil {
		return err
	}
	for _, one := range d.landRepos {
		r.job.Locks = append(r.job.Locks, one.Locks...)
		if err := r.addFiles(ctx, one.Edits, true); err != nil {
			return err
		}
		if d.elsewhere {
			continue
		}
		for _, c := range one.internals {
			if err := r.landed(d.review.v, c, nil, blob.Version{}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// landed moves a path's base to what has been committed of it, so that only the rest is pending.
func (r *recorder) landed(v *survey, c *change.Change, landed *tree.Node, kept blob.Version, partly bool) (err error) {
	s := r.s
	if v.touched == nil && !s.touches(c.Path) && c.Base.Exists() {
		return nil // committed from a checkpoint, and the head follows the real file
	}
	// The base becomes the head, unless some of the head is left to land.
	if landed != c.Head && !partly {
		if kept, err = base.Keep(s.blobs, *c.Head); err != nil {
			return err
		}
	}
	was := s.ledger.Get(c.Path)
	kept.Entry.Ino, kept.Entry.Btime = 0, 0
	a := amendment{Record: base.Of(c.Path, kept), Restamp: landed == c.Head || c.Head.IsDir()}
	a.Record.Landed, a.Record.From, a.Record.Listed = true, was.Origin(), was.Listed
	if c.Head.Kind == tree.File && !partly {
		a.Record.Same = c.Head.Stamp()
	}
	if partly && c.Result != c.Head {
		// What landed has the user's edits in it, so the head must too.
		a.Action, a.Record.From = put, c.Live.Stamp()
		if a.Head, err = s.blobs.Keep(*c.Result); err != nil {
			return err
		}
	}
	return r.add(a, c.Head, c.Result)
}

// touches reports whether the head has its own version of p.
func (s *Session) touches(p tree.Path) bool {
	head, err := s.head().Stat(p)
	live, _ := tree.Live().Stat(p)
	return err != nil || !head.SameInode(live.Entry) || head.Dev != live.Dev || s.areaOf(p).Base() != nil
}
