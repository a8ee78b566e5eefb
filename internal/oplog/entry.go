package oplog

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/mtime"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An entryBody holds what is needed to finish a log entry after a crash, and to undo it. It is stored in the
// entry's file "record". The contents of the files that it names are in the session's blobs.
type entryBody struct {
	Files      []fileRecord
	Amendments []head.Amendment
	// Priors say how the session was before each of the Amendments.
	Priors []prior
	// Touches are applied to real files once Files have landed. They are not undone.
	Touches []mtime.Touch
	// Rejected is what the entry discards of the session's files or, if Withdraws is set, what it brings back.
	Rejected  head.Discard
	Withdraws bool

	// forked has a file of its own, so that forks need not read all of this one.
	forked head.ForkedLanding
}

// A fileRecord is one edit of a real path. The receipt says where Before is kept.
type fileRecord struct {
	Path   tree.Path
	Before tree.Entry
	After  blob.Version
	// Repository means that gitrepo planned the edit.
	Repository bool
	// Donated means that the file was renamed out of the head, and no copy was kept. The name is stored.
	Donated bool
	// Returned means that an undo renamed the file back into the head. The log has no copy of Before.
	Returned bool
}

// A prior is what it takes to reverse one amendment.
type prior struct {
	Base base.Record
	// Head is the session's version before the amendment, and Left is its version afterwards. Both are empty if
	// the amendment changed only the base.
	Head, Left blob.Version
	// MovedTo is where the path's change landed, if the user had renamed it.
	MovedTo tree.Path
	// Cleaned marks a ref, a reflog or an index that was given the names of rewritten commits.
	Cleaned bool
}

var bodyFormat = store.Format[entryBody]{Name: "record", Version: 1}

// An entryBuilder builds the body and the job of one commit, discard or undo.
type entryBuilder struct {
	session *head.Head
	entryBody
	job commit.Job
}

// Apply does what a decision says, and returns its entry's ID.
func Apply(ctx context.Context, h *head.Head, d *plan.Decision, e Entry) (int, error) {
	if len(d.Land)+len(d.Drop)+len(d.LandRepos)+len(d.DropRepos) == 0 {
		if e.Ends {
			return 0, EndEmpty(ctx, h, len(d.Survey.Pairs))
		}
		return 0, nil
	}
	if len(d.Drop)+len(d.Parts)+len(d.DropRepos) > 0 || d.ToBranch {
		if err := h.StoreDueCheckpoint(ctx); err != nil {
			return 0, err
		}
	}
	b := &entryBuilder{session: h}
	if d.ToBranch && d.LandRepos[0].CarryOn != nil && d.Survey.Touched != nil {
		if err := b.recordCarryOn(d.Survey, d.LandRepos[0], d.Land); err != nil {
			return 0, err
		}
		d.Land = nil
	} else if d.ToBranch {
		d.Land, d.Drop, d.DropRepos = nil, d.Land, d.LandRepos
	}
	if err := b.recordLanding(ctx, d, e.Ends); err != nil {
		return 0, err
	}
	if err := b.markCoveringDirs(ctx, d.Survey); err != nil {
		return 0, err
	}
	spareRenamed(h, d)
	if err := b.recordDiscards(d); err != nil {
		return 0, err
	}
	if !d.ToBranch {
		if err := b.recordRejections(ctx, d); err != nil {
			return 0, err
		}
	}
	if err := b.recordSharedChanges(d, e.Ends); err != nil {
		return 0, err
	}
	b.keepVacatedDeletions(d.Survey.Files)
	return transact(ctx, h, e, b.entryBody, b.job)
}

// add records an amendment, and the prior that reverses it. replaced and left are the session's versions before
// and after the amendment.
func (b *entryBuilder) add(a head.Amendment, replaced, left *tree.Node) (err error) {
	p := prior{Base: b.session.Bases.Get(a.Record.Path)}
	if a.Action != head.SetBase {
		if p.Head, err = b.session.Blobs.Keep(*replaced); err == nil {
			p.Left, err = base.Keep(b.session.Blobs, *left)
		}
	}
	b.Amendments, b.Priors = append(b.Amendments, a), append(b.Priors, p)
	return err
}

// addFiles records the edits, and keeps what they write for an undo to merge with.
func (b *entryBuilder) addFiles(ctx context.Context, edits []tree.Edit, repository bool) error {
	private := b.session.Workspace.StateDir.Private()
	start := len(b.Files)
	if start == 0 {
		b.job.Edits = edits // they may be very many, so spare the copy
	} else {
		b.job.Edits = append(b.job.Edits, edits...)
	}
	b.Files = append(b.Files, make([]fileRecord, len(edits))...)
	return tree.Spread(ctx, len(edits), func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			e, f := edits[i], &b.Files[start+i]
			if disk.InAny(e.Path, private) {
				return hint.New(fmt.Sprintf("%s is wouldbe's own state", e.Path), "leave it out with --exclude")
			}
			*f = fileRecord{e.Path, e.Old.Entry, blob.Version{Entry: e.New.Entry, Digest: e.New.Digest}, repository, b.isMovedOut(e.Path), b.isMovedBack(e.Path)}
			if !f.Donated && !b.session.Places.Scratch(e.Path) {
				f.After, err = base.Keep(b.session.Blobs, e.New)
			}
		}
		return err
	})
}

// isMovedOut reports whether p lands by the rename of a directory out of the head.
func (b *entryBuilder) isMovedOut(p tree.Path) bool {
	for ; len(b.job.MoveFrom) > 0 && p != "/"; p = p.Dir() {
		if dir, ok := b.job.MoveFrom[p]; ok && dir.Below(b.session.AreaOf(p).Dir) {
			return true
		}
	}
	return false
}

// recordLanding records the edits to real files, and the amendments that move their bases. ends means that the
// session ends with this commit.
func (b *entryBuilder) recordLanding(ctx context.Context, d *plan.Decision, ends bool) error {
	h, survey := b.session, d.Survey
	edits, touches, err := plan.CommitEdits(ctx, h, d)
	if err != nil {
		return err
	}
	b.Touches = touches
	if b.forked, err = head.FindForkedLanding(h, func(p tree.Path) *tree.Node { return d.Land[survey.Files.Find(p)] }); err != nil {
		return err
	}
	if ends && !slices.ContainsFunc(d.LandRepos, func(repo *plan.Repo) bool { return repo.Whole }) {
		if err := b.findMovableDirs(survey, edits); err != nil {
			return err
		}
	}
	b.findLinks(survey, edits)
	if err := b.addFiles(ctx, edits, false); err != nil {
		return err
	}
	for _, f := range b.Files {
		if c := survey.Files.Find(f.Path); c != nil && !f.Donated {
			note := b.recordLandedPath
			if c.Move != nil && c == c.Move.To {
				note = b.recordLandedMove
			}
			if err := note(survey, c, d.Land[c], f.After, d.Parts[c] != nil); err != nil {
				return err
			}
		}
	}
	return b.recordRepos(ctx, d)
}

func (b *entryBuilder) recordRepos(ctx context.Context, d *plan.Decision) error {
	if err := b.addFiles(ctx, d.Survey.Repos.ParentDirEdits(d), true); err != nil {
		return err
	}
	// A repository and its submodule may both remove, or both make, a directory between them.
	editedDirs := map[tree.Path]bool{}
	isRepeated := func(e tree.Edit) bool {
		repeated := editedDirs[e.Path]
		if e.Old.IsDir() != e.New.IsDir() {
			editedDirs[e.Path] = true
		}
		return repeated
	}
	for _, repo := range d.LandRepos {
		b.job.Locks = append(b.job.Locks, repo.Locks...)
		if err := b.addFiles(ctx, slices.DeleteFunc(slices.Clone(repo.Edits), isRepeated), true); err != nil {
			return err
		}
		if d.ToBranch {
			continue
		}
		cleaned, err := b.recordCleaning(d.Survey, repo)
		if err != nil {
			return err
		}
		for _, c := range repo.Internals {
			if cleaned[c.Path] {
				continue
			}
			if err := b.recordLandedPath(d.Survey, c, nil, blob.Version{}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordLandedPath moves a path's base to what has been committed of it, so that only the rest is pending.
func (b *entryBuilder) recordLandedPath(survey *plan.Survey, c *change.Change, landed *tree.Node, kept blob.Version, partly bool) (err error) {
	h := b.session
	if survey.Touched == nil && !h.HasOwnVersion(c.Path) && c.Base.Exists() {
		return nil // committed from a checkpoint, and the head follows the real file
	}
	// The base becomes the head, unless some of the head is left to land.
	if landed != c.Head && !partly {
		if kept, err = base.Keep(h.Blobs, *c.Head); err != nil {
			return err
		}
	}
	was := h.Bases.Get(c.Path)
	kept.Entry.Ino, kept.Entry.Btime = 0, 0
	amendment := head.Amendment{Record: base.Of(c.Path, kept), Restamp: landed == c.Head || c.Head.IsDir()}
	amendment.Record.Landed, amendment.Record.From, amendment.Record.Listed = true, was.Origin(), was.Listed
	if c.Head.Kind == tree.File && !partly && !h.IsOpenForWriting(*c.Head) {
		amendment.Record.Same = c.Head.Stamp()
	}
	if partly && c.Result != c.Head {
		// What landed has the user's edits in it, so the head must too.
		amendment.Action, amendment.Record.From = head.SetVersion, c.Live.Stamp()
		if amendment.Head, err = h.Blobs.Keep(*c.Result); err != nil {
			return err
		}
	}
	return b.add(amendment, c.Head, c.Result)
}
