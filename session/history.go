package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/state"
)

// Rebase says whether a commit replays the session's commits on the user's branch. The empty string leaves
// that to the configuration key rebase, without which it means RebaseOff.
type Rebase string

// The choices.
const (
	// RebaseOn replays the commits of the session's HEAD on the branch as it is now. A clash is a conflict.
	RebaseOn Rebase = "on"
	// RebaseOff lands them as they are: on a branch of their own, if the user has moved theirs.
	RebaseOff Rebase = "off"
)

// in resolves the choice for a workspace.
func (r Rebase) in(w *state.Workspace) bool {
	if configured := w.Settings.Rebase; r == "" && configured != nil {
		return *configured
	}
	return r == RebaseOn
}

// checkHistory refuses options for git's history that are incomplete, or that contradict one another.
func (opts CommitOptions) checkHistory() error {
	isBlank := strings.Trim(opts.Message, "\x00 \t\r\n") == ""
	switch {
	case !slices.Contains([]Rebase{"", RebaseOn, RebaseOff}, opts.Rebase):
		return hint.New(fmt.Sprintf("%q does not say whether to rebase", string(opts.Rebase)), "use on or off")
	case isBlank && (opts.Squash || opts.Message != ""):
		return hint.New("the commit needs a message", "give one with -m TEXT")
	case opts.Message != "" && !opts.Squash && opts.Branch == "":
		return hint.New("there is no commit for the message", "add --squash for one commit on your branch, or --branch NAME")
	case opts.Squash && opts.OnConflict == Markers:
		return hint.New("a squash would commit the conflict markers", "resolve the conflicts in `wouldbe review` first, or use --on-conflict skip")
	case opts.Squash && opts.Branch != "" && !opts.everything():
		return hint.New("a squash onto a branch takes all of the session's work", "discard what should not go there, and then name no paths")
	}
	return nil
}

// decide turns what is chosen into a decision, with git's history as opts asks.
func decide(ctx context.Context, h *head.Head, survey *plan.Survey, chosen *plan.Chosen, opts CommitOptions) (*plan.Decision, error) {
	choice, rebase := plan.ConflictChoice(opts.OnConflict), opts.Rebase.in(h.Workspace)
	if opts.Branch != "" {
		return plan.DecideBranch(ctx, h, survey, chosen, plan.BranchOptions{Name: opts.Branch, Message: opts.Message, Rebase: rebase, Squash: opts.Squash})
	}
	if err := survey.SetRebase(ctx, rebase && !opts.Squash); err != nil {
		return nil, err
	}
	if opts.Squash {
		return plan.DecideSquash(ctx, h, survey, chosen, choice, opts.Message)
	}
	d, err := plan.DecideCommit(survey, chosen, choice, "session "+h.Name)
	return d, plan.AdviseOnRebase(survey, err)
}

// PreferRebase returns the review as it is best put to a person who will answer yes or no. If the session's
// commits and the user's have diverged and a rebase is clean, the repository's change describes that rebase,
// and its Rebase is RebaseOn. The configuration key rebase overrides this. Fingerprints stay the same.
func (r *Review) PreferRebase(ctx context.Context) (*Review, error) {
	i := slices.IndexFunc(r.Changes, func(c *Change) bool { return c.repo != nil && c.repo.Diverged })
	if i < 0 || r.workspace.Settings.Rebase != nil {
		return r, nil
	}
	rebased, err := r.Changes[i].repo.PlanRebase(ctx)
	if err != nil {
		return nil, err
	}
	preferred := *r
	preferred.Changes = slices.Clone(r.Changes)
	preferred.Changes[i] = new(*r.Changes[i])
	preferred.Changes[i].rebased = &rebased
	return &preferred, nil
}

// Rebase returns the choice under which a commit does what Summary and Destination say.
func (c *Change) Rebase() Rebase {
	if c.rebased != nil && c.rebased.Conflict == "" && !c.rebased.Diverged {
		return RebaseOn
	}
	return ""
}

// Destination is a sentence that says where the commits of the session's HEAD go. It is "" if there are none,
// and for any change but that of the workspace's repository.
func (c *Change) Destination() string {
	switch {
	case c.repo == nil:
		return ""
	case c.Rebase() == RebaseOn:
		return c.rebased.Destination
	case c.rebased != nil && c.rebased.Conflict != "" && c.repo.Destination != "":
		return c.repo.Destination + "; there is no rebase, because " + c.rebased.Conflict
	}
	return c.repo.Destination
}
