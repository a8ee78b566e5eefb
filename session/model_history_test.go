package session_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A repoState is where a repository's branches are.
type repoState struct {
	// head is the branch that is checked out.
	head string
	// tips holds each branch's commit.
	tips map[string]string
}

func (p *play) git(args ...string) string {
	p.t.Helper()
	out, err := git(p.w.Dir(), args...)
	p.must(err)
	return out
}

func (p *play) repoState() repoState {
	state := repoState{tips: map[string]string{}}
	for line := range strings.Lines(p.git("for-each-ref", "--format=%(refname:short) %(objectname) %(HEAD)", "refs/heads")) {
		words := strings.Fields(line)
		if state.tips[words[0]] = words[1]; len(words) > 2 {
			state.head = words[0]
		}
	}
	return state
}

// linesAt returns the lines that a commit holds.
func (p *play) linesAt(commit string) set {
	if p.commitLines[commit] == nil {
		p.commitLines[commit] = tracedLines(p.git("grep", "-h", "", commit))
	}
	return p.commitLines[commit]
}

// pathsAt returns the files that a commit holds, without their texts.
func (p *play) pathsAt(commit string) snapshot {
	files := snapshot{}
	for path := range strings.FieldsSeq(p.git("ls-tree", "-r", "--name-only", commit)) {
		files[path] = ""
	}
	return files
}

// isCommittedAsCopy reports whether the user has committed a file's new name and not the removal of its old one. To git
// that is a new file.
func (p *play) isCommittedAsCopy(path string) bool {
	return len(p.pathsAt("HEAD").pathsOf(fileOf(path))) > 1
}

// linesEverIn returns the lines that any commit in the history of tip holds.
func (p *play) linesEverIn(tip string) set {
	return tracedLines(p.git("log", "--format=", "-m", "-p", "-U0", "--output-indicator-new= ", "--diff-filter=d", tip))
}

// judgeHistory returns the promises that a commit has broken in the repository. A branch that the
// commit has made or moved must keep every line that the user has committed and that it descends
// from, unless one of the two sides has removed that line on purpose. repoFlagged says whether the
// review had a flag on the repository, which excuses only a hard reset, and a branch that is set aside as wouldbe/NAME.
func (p *play) judgeHistory(before, after repoState, repoFlagged bool) (faults []string) {
	for _, branch := range slices.Sorted(maps.Keys(before.tips)) {
		if after.tips[branch] == "" {
			faults = append(faults, fmt.Sprintf("branch %s is gone", branch))
		}
	}
	for _, branch := range slices.Sorted(maps.Keys(after.tips)) {
		tip := after.tips[branch]
		if tip == before.tips[branch] || repoFlagged && strings.HasPrefix(branch, "wouldbe/") {
			continue
		}
		for _, users := range slices.Sorted(maps.Keys(before.tips)) {
			committed := p.linesAt(before.tips[users])
			if users != branch {
				shared := p.linesAt(p.git("merge-base", before.tips[users], tip))
				committed = committed.common(shared)
			}
			lost := committed.minus(p.linesAt(tip), p.oracle.removed, p.deleted)
			if repoFlagged {
				lost = lost.minus(p.oracle.resetAway)
			}
			// The session reads its files before a reset, so a line of its own in the same place is a correction.
			for line := range lost.common(p.oracle.resetAway) {
				lost = lost.minus(corrected(set{line: true}, p.oracle.files[line[:1]].mayCome.common(p.linesAt(tip)).bySession()))
			}
			lost = lost.minus(lost.bySession())
			if len(lost) > 0 {
				faults = append(faults, fmt.Sprintf("branch %s reverts lines that the user committed on %s: %s", branch, users, lost.sorted()))
			}
		}
	}
	return faults
}

// rejectedPulls returns the lines that the session had pulled, and that the user has just rejected by keeping their own
// file. They stay in the commits that were pulled, but a later commit may take them out.
func (p *play) rejectedPulls(l landing, before, after repoState) set {
	arrived := set{}
	for _, tip := range after.tips {
		for file := range l.yielded {
			arrived.add(p.linesAt(tip).in(file))
		}
	}
	for _, tip := range before.tips {
		arrived = arrived.minus(p.linesAt(tip))
	}
	return arrived.minus(l.after.lines())
}

// judgeBranch checks that a new branch holds the session's edits, renames and deletions.
func (p *play) judgeBranch(tip string) (faults []string) {
	lines, files := p.linesAt(tip), p.pathsAt(tip)
	p.t.Logf("  the branch has %s", slices.Sorted(maps.Keys(files)))
	for _, file := range slices.Sorted(maps.Keys(p.oracle.files)) {
		f, paths := p.oracle.files[file], files.pathsOf(file)
		if missing := f.mustLand.minus(lines); len(missing) > 0 {
			faults = append(faults, fmt.Sprintf("the branch lacks the session's lines: %s", missing.sorted()))
		}
		if kept := f.mustGo.common(lines); len(kept) > 0 && len(paths) == 1 {
			faults = append(faults, fmt.Sprintf("the branch has lines that the session deleted: %s", kept.sorted()))
		}
		// A rename that is in the work tree and in no commit is not the session's work, so the branch can have
		// the old name too.
		want, moved := f.wrote["path"]
		paths = slices.DeleteFunc(paths, func(path string) bool { return p.live[path] == "" && path+" " != want })
		if moved && f.unclear == "" && !f.userChanged["path"] && !slices.Equal(paths, strings.Fields(want)) {
			faults = append(faults, fmt.Sprintf("the branch has file %s at %q, want %q", file, paths, want))
		}
	}
	return faults
}

// judgeCommits checks that each of the session's git commits is on some branch.
func (p *play) judgeCommits() (faults []string) {
	reachable := strings.Fields(p.git("log", "--format=%s", "--branches"))
	for _, commit := range p.oracle.commits.sorted() {
		if !slices.Contains(reachable, commit) {
			faults = append(faults, fmt.Sprintf("the session's commit %s is on no branch", commit))
		}
	}
	return faults
}

// judgeUndoneHistory checks that an undo has taken from each branch only what the commit had brought to it.
func (p *play) judgeUndoneHistory(c *pastCommit, before, after repoState) (faults []string) {
	for _, branch := range slices.Sorted(maps.Keys(before.tips)) {
		moved := after.tips[branch] != before.tips[branch]
		reversed := before.tips[branch] == c.repoAfter.tips[branch] && after.tips[branch] == c.repoBefore.tips[branch]
		if moved && !reversed {
			faults = append(faults, fmt.Sprintf("the undo moved branch %s, and not back over the commit alone", branch))
		}
	}
	if after.head == "" {
		faults = append(faults, "the undo left HEAD on no branch")
	}
	return faults
}
