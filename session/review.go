package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Status is what a change does to its path.
type Status string

// The statuses.
const (
	Added       Status = "added"
	Modified    Status = "modified"
	Deleted     Status = "deleted"
	Renamed     Status = "renamed"
	TypeChanged Status = "typechange"
)

// Section ranks changes by how much they matter to a reader.
type Section uint8

// The sections, most important first.
const (
	SectionConflict Section = iota
	SectionFlagged
	SectionDeleted
	SectionEdit
	SectionRepository
	SectionOutside
	SectionScratch
)

func (s Section) String() string {
	return [...]string{"conflict", "flagged", "deleted", "edit", "repository", "outside", "scratch"}[s]
}

// A Change is what a commit would do to one path, or to one repository.
type Change struct {
	// Path is relative to the workspace, or absolute outside it. It may hold any byte but NUL.
	Path string
	// OldPath is set for a rename.
	OldPath string
	Status  Status
	Section Section
	// Conflict says why the change cannot land as it is, or is empty.
	Conflict string
	// Flags are reasons for care.
	Flags []string
	// Scratch means that it is in a cache or a temporary directory, and never conflicts.
	Scratch bool
	// Outside means that it is in neither the workspace nor the workspace's repository.
	Outside bool
	// Fold is a directory above Path whose changes are noise, such as an ignored one, or is empty.
	Fold string
	// MovedFrom and MovedTo are set if the rename is part of the move of a directory, or of several of its files.
	MovedFrom, MovedTo string
	// Edited marks a rename that also changes the file's content or attributes.
	Edited bool
	// Generated marks a lockfile, or a generated or minified file, of the workspace. The real files decide that.
	Generated bool

	file, from *change.Change
	repo       *plan.Repo
	// hasCommits is described at HasCommits, and submodules at Submodule.
	hasCommits bool
	submodules [2]string
	// holdsSecrets means that a secret was found in one of a repository's commits.
	holdsSecrets bool
	// rebased is the repository's change with a rebase, if PreferRebase has planned one.
	rebased *gitrepo.Change
}

// Summary describes a repository's change, a line for each commit and ref. For a file it is nil.
func (c *Change) Summary() []string {
	if c.repo == nil {
		return nil
	} else if c.Rebase() == RebaseOn {
		return slices.Concat(c.rebased.Summary, c.rebased.Notes)
	}
	return slices.Concat([]string{}, c.repo.Summary, c.repo.Notes)
}

// IsRepository reports whether the change is to a repository's commits and refs.
func (c *Change) IsRepository() bool { return c.repo != nil }

// Before is the real version now, and After what a commit makes it. For a conflict, After is the
// session's version. Their contents can be read until the session changes.
func (c *Change) Before() tree.Node {
	if c.repo != nil {
		return tree.Node{}
	}
	return *cmp.Or(c.from, c.file).Live
}

// After is described at Before.
func (c *Change) After() tree.Node {
	if c.repo != nil {
		return tree.Node{}
	}
	return *c.file.Result
}

// Base returns the text that both sides of a conflict started from, if they can be merged by hand.
func (c *Change) Base() (text []byte, ok bool) {
	if c.repo != nil || !c.file.Markable {
		return nil, false
	}
	t, ok := c.file.Texts()
	return t.Base, ok
}

// Fingerprint changes whenever either version does. It reads no content.
func (c *Change) Fingerprint() string {
	h := sha256.New()
	c.stamp(h)
	return hex.EncodeToString(h.Sum(nil)[:12])
}

func (c *Change) stamp(h hash.Hash) {
	// PreferRebase changes what is shown, and not the change that a pick refers to.
	fmt.Fprintf(h, "%q %q %q", c.Path, c.Conflict, (&Change{repo: c.repo}).Summary())
	if c.repo != nil {
		c.repo.Stamp(h)
	}
	for _, file := range []*change.Change{c.file, c.from} {
		if file == nil {
			continue
		}
		_, live, head := file.Versions()
		for _, n := range []*tree.Node{live, head} {
			if n.IsDir() {
				fmt.Fprint(h, n.Perm, n.Xattrs, n.UID)
			} else {
				fmt.Fprint(h, n.Stamp())
			}
		}
	}
}

// A Review is a session's changes at one moment.
type Review struct {
	Session string
	// Backend serves the workspace.
	Backend string
	// Frozen and From are as the session was made with. See CreateOptions.
	Frozen  bool
	From    string
	Command []string
	Running bool
	// Unsynced is described at ErrUnsynced.
	Unsynced bool
	Run      RunState
	// Changes are sorted by path.
	Changes []*Change
	// Pushes are held. No commit sends them.
	Pushes []Push

	workspace *state.Workspace
	survey    *plan.Survey
	judge     *risk.Judge
	// secrets is nil if there are none to look for.
	secrets *risk.Secrets
	// made is a moment at which the session was as the review has it.
	made time.Time
}

// Review returns what a full commit would do now.
func (s *Session) Review(ctx context.Context) (*Review, error) {
	h, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Unlock()
	h.OnlyLook()
	return reviewAt(ctx, h, "")
}

// Conflicts counts the changes that cannot land as they are.
func (r *Review) Conflicts() (n int) {
	for _, c := range r.Changes {
		if c.Conflict != "" {
			n++
		}
	}
	return n
}

// reviewAt reviews the state at a checkpoint or, for "", the head.
func reviewAt(ctx context.Context, h *head.Head, at string) (r *Review, err error) {
	var survey *plan.Survey
	if at == "" {
		survey, err = plan.SurveyHead(ctx, h)
	} else {
		survey, err = plan.SurveyAt(ctx, h, at, oplog.CommittedEdits)
	}
	if err == nil {
		err = survey.SetRebase(ctx, Rebase("").in(h.Workspace))
	}
	if err != nil {
		return nil, err
	}
	survey.Files.MarkInUse()
	r = buildReview(h, survey)
	if r.Pushes, err = heldPushes(h.Handle); err != nil {
		return nil, err
	}
	if err := r.flagSecrets(ctx, h); err != nil {
		return nil, err
	}
	return r, r.flagCommits(ctx)
}

// Ranked returns the changes by section, and then by path.
func (r *Review) Ranked() []*Change {
	ranked := slices.Clone(r.Changes)
	slices.SortStableFunc(ranked, func(a, b *Change) int { return cmp.Compare(a.Section, b.Section) })
	return ranked
}

// WithoutRenames returns the review with each rename as a deletion and an addition.
func (r *Review) WithoutRenames() *Review {
	split := *r
	split.Changes = nil
	for _, c := range r.Changes {
		if c.from == nil {
			split.Changes = append(split.Changes, c)
			continue
		}
		added, deleted := c.ends()
		split.Changes = append(split.Changes, added, deleted)
	}
	sortByPath(split.Changes)
	return &split
}

// ends splits a rename.
func (c *Change) ends() (added, deleted *Change) {
	added = new(*c)
	added.Status, added.OldPath, added.from, added.MovedFrom, added.MovedTo = Added, "", nil, "", ""
	added.Edited = false
	deleted = new(*added)
	deleted.Status, deleted.Path, deleted.file = Deleted, c.OldPath, c.from
	return added, deleted
}

// WithDirectories returns the review with a change also for each directory that only comes or goes
// with what is in it.
func (r *Review) WithDirectories() *Review {
	whole := *r
	whole.Changes = slices.Clone(r.Changes)
	for _, c := range r.survey.Files.Changes {
		dir := &Change{Path: r.workspace.DisplayPath(c.Path), Status: Added, Section: SectionEdit, Conflict: c.Conflict, Scratch: c.Scratch, file: c}
		if c.RemovesDir() {
			dir.Status, dir.Section = Deleted, SectionDeleted
		}
		if c.Implied && !c.Vacated() {
			whole.Changes = append(whole.Changes, dir)
		}
	}
	sortByPath(whole.Changes)
	return &whole
}

func sortByPath(changes []*Change) {
	slices.SortFunc(changes, func(a, b *Change) int { return strings.Compare(a.Path, b.Path) })
}

// digestedSize is the largest content that goes into a digest. A larger file goes in by its stamp.
const digestedSize = 16 << 20

// Digest identifies what a full commit would do, for CommitOptions.Expect. It reads the new contents.
func (r *Review) Digest(ctx context.Context) (string, error) {
	files := r.survey.Files.Changes
	sums := make([][sha256.Size]byte, len(files))
	err := tree.Spread(ctx, len(files), func(from, to int) error {
		h, buf := sha256.New(), make([]byte, 32<<10)
		for i := from; i < to; i++ {
			c, n := files[i], files[i].Result
			h.Reset()
			fmt.Fprintf(h, "%q %t %d %d %d %o %q %q %d", c.Path, c.Conflict != "", c.Live.Kind, c.Live.Size, n.Kind, n.Perm, n.Target, n.Xattrs, n.Size)
			if n.Size > digestedSize {
				fmt.Fprint(h, n.Stamp())
			} else if n.Size > 0 {
				content, err := n.Open()
				if err == nil {
					_, err = io.CopyBuffer(h, io.NewSectionReader(content, 0, n.Size), buf)
					content.Close()
				}
				// A file that a running command has replaced since gives a digest that matches nothing.
				if err != nil && !errors.Is(err, tree.ErrChanged) {
					return err
				}
			}
			h.Sum(sums[i][:0])
		}
		return nil
	})
	h := sha256.New()
	for _, sum := range sums {
		h.Write(sum[:])
	}
	for _, p := range r.Pushes {
		fmt.Fprint(h, p.ID)
	}
	for _, c := range r.Changes {
		if c.repo != nil {
			c.stamp(h)
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:16]), err
}

// PathInSession returns the path at which the session has a change's file. That is Path, unless the user has
// renamed the real file.
func (c *Change) PathInSession(r *Review) string {
	if c.file != nil && c.file.Move != nil && c.file.Move.From.Head.Exists() {
		return r.workspace.DisplayPath(c.file.Move.From.Path)
	}
	return c.Path
}

// texts returns both sides of a change that has hunks.
func (c *Change) texts() (before, after []byte, ok bool) {
	onlyFiles := c.Before().Kind <= tree.File && c.After().Kind <= tree.File
	if c.repo != nil || !onlyFiles {
		return nil, nil, false
	}
	old, new, err := c.Sides(false)
	return old.Data, new.Data, err == nil && diff.IsText(old.Data) && diff.IsText(new.Data)
}
