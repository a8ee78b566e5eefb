package session_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/session"
)

// diverge has both sides commit, and then brings their commits together.
func diverge(d dice) string {
	return strings.Join([]string{sessionCommit(d), oneOf(d, "", "park"), userCommit(d), oneOf(d, "", userEdit(d), sessionEdit(d)), lineUp(d)}, "; ")
}

func lineUp(d dice) string {
	landing := oneOf(d, "commit-rebase", "commit-rebase", "commit-squash") + oneOf(d, "", "", " keep")
	return oneOf(d, "", "park; ") + oneOf(d, "refresh", "refresh", landing, landing, landing, landing+"; undo")
}

// commitInLine lands with a rebase or a squash. A conflict must change nothing. One that is about the
// repository is not judged here, since TestRebaseLikeGit compares those with git's.
func (p *play) commitInLine(opts session.CommitOptions) {
	if p.name == "" {
		return
	}
	before, live, staged := p.repoState(), p.live.lines(), p.stagedLines()
	var trial *session.Result
	err := p.with(func(s *session.Session) (err error) {
		dry := opts
		dry.DryRun = true
		trial, err = s.Commit(p.ctx, dry)
		return err
	})
	if _, conflict := errors.AsType[*session.ConflictError](err); conflict {
		p.t.Logf("  refused: %v", err)
		if after := p.repoState(); !maps.Equal(after.tips, before.tips) {
			p.fail("a commit that stopped at a conflict moved a branch")
		}
		return
	}
	p.must(err)
	commits := maps.Clone(p.oracle.commits)
	if opts.Squash {
		clear(p.oracle.commits)
	} else if len(commits) > 0 {
		p.oracle.rebasingOntoOtherBranch(p.deleted)
	}
	p.commit(opts)
	p.last.commits, p.last.leftOut, p.last.squash = commits, commits.minus(p.last.commits), opts.Message
	after := p.repoState()
	old, tip := before.tips[before.head], after.tips[before.head]
	placed := slices.ContainsFunc(trial.Notes, func(note string) bool { return strings.HasPrefix(note, "branch "+before.head+" gets") })
	if !placed {
		return
	}
	var faults []string
	if after.head != before.head || p.git("merge-base", old, tip) != old {
		faults = append(faults, "the user's branch has not simply gone forward")
	}
	if lost := staged.minus(p.stagedLines(), p.oracle.removed, p.deleted); len(lost) > 0 {
		faults = append(faults, fmt.Sprintf("the user's index has lost %s", lost.sorted()))
	}
	if opts.Squash {
		faults = append(faults, p.judgeSquash(old, tip, live, trial.Notes)...)
	}
	p.fail(faults...)
}

// rebasingOntoOtherBranch notes a rebase after the user's switch. The session may have committed, with an edit of its own, the
// user's edits from the branch that they have left. A file that would be a conflict gets the rebased version, which has those.
func (o *oracle) rebasingOntoOtherBranch(deletedByUser set) {
	for file, f := range o.files {
		if o.userSwitched && len(f.wrote) > 0 && f.unclear != "" {
			f.mayGo.add(deletedByUser.in(file))
			f.mayCome.add(o.known.in(file))
		}
	}
}

// returnedCommits returns the commits that the undo of c must have given back to the session. One that has
// carried on from a squash has that commit in place of its own, and from a rebase, none that was left empty. A
// running session carries on at any moment.
func (p *play) returnedCommits(c *pastCommit) set {
	mayHaveCarriedOn := c.workedOn || p.isWatched()
	if !mayHaveCarriedOn {
		return c.commits
	} else if c.squash == "" {
		return c.commits.minus(c.leftOut)
	}
	pending := set{}
	p.must(p.with(func(s *session.Session) error {
		review, err := s.Review(p.ctx)
		if err != nil {
			return err
		}
		log, err := review.Commits(p.ctx, session.CommitsOptions{})
		if err != nil {
			return err
		}
		for _, commit := range log.Commits {
			pending[strings.TrimSpace(commit.Message)] = true
		}
		return log.Close()
	}))
	branch := c.repoAfter.head
	madeCommit := c.repoAfter.tips[branch] != c.repoBefore.tips[branch]
	returned := c.commits.common(pending)
	if len(returned) < len(c.commits) && madeCommit {
		returned[c.squash] = true
	}
	return returned
}

// stagedLines returns the lines that the user's index holds.
func (p *play) stagedLines() set { return tracedLines(p.git("grep", "--cached", "-h", "")) }

// judgeSquash checks that a squash has made at most one commit, with the lines that landed and none that
// the user had left uncommitted. live holds the lines of the work tree from before the squash.
func (p *play) judgeSquash(old, tip string, live set, notes []string) (faults []string) {
	if made := strings.Fields(p.git("rev-list", old+".."+tip)); len(made) > 1 {
		faults = append(faults, fmt.Sprintf("the squash made %d commits", len(made)))
	}
	leavesOut := slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, "leaves out") })
	if missing := p.live.lines().minus(live, p.linesAt(tip)); len(missing) > 0 && !leavesOut {
		faults = append(faults, fmt.Sprintf("the squash lacks lines that landed: %s", missing.sorted()))
	}
	taken := p.linesAt(tip).minus(p.linesAt(old)).common(live)
	// A file that is new to git goes in whole, if the session has renamed or committed it.
	tracked := strings.Fields(p.git("diff", "--name-only", "--no-renames", "--diff-filter=M", old, tip))
	maps.DeleteFunc(taken, func(line string, _ bool) bool {
		return !strings.Contains(line, ":user") || !slices.ContainsFunc(tracked, func(path string) bool { return fileOf(path) == line[:1] })
	})
	if len(taken) > 0 {
		faults = append(faults, fmt.Sprintf("the squash commits the user's uncommitted lines: %s", taken.sorted()))
	}
	return faults
}

// forgetEmptied stops following the commits that a rebase says it has left out.
func (p *play) forgetEmptied(notes []string) {
	maps.DeleteFunc(p.oracle.commits, func(message string, _ bool) bool {
		return slices.ContainsFunc(notes, func(note string) bool {
			return strings.HasPrefix(note, "left out") && strings.Contains(note, "("+message+")")
		})
	})
}

// judgeRefresh checks that the commits which a refresh has rebased need no branch of their own any more.
func (p *play) judgeRefresh(r session.Refreshed) {
	p.t.Logf("  rebased %d %s %q", r.Rebased, r.Diverged, r.Notes)
	if p.forgetEmptied(r.Notes); r.Rebased == 0 {
		return
	}
	p.must(p.with(func(s *session.Session) error {
		review, err := s.Review(p.ctx)
		if err != nil {
			return err
		}
		for _, c := range review.Changes {
			if where := c.Destination(); strings.Contains(where, "new branch") {
				p.fail("after a refresh has rebased them, " + where)
			}
		}
		return nil
	}))
}
