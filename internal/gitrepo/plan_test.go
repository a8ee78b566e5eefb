package gitrepo

import (
	"strings"
	"testing"
)

func TestAnUntouchedRepositoryEndsAsAfterADirectRun(t *testing.T) {
	for _, c := range []struct{ name, setup, script, says string }{
		{"commit", first, "echo 2 >a; git commit -qam agent", "1 new commit"},
		{"branch and tag", first, "git checkout -qb x/y; git commit -q --allow-empty -m agent; git tag -a v1 -m v1", "HEAD now on branch x/y"},
		{"staged", first, "echo 1 >b; git add b; echo 1 >c; git add -N c; git rm -q --cached a", "staged: a, b, c"},
		{"stash", first + "echo 2 >a; git stash -qm old", "echo 3 >a; git stash -qm new; git stash drop -q stash@{1}", "stash added: On main: new"},
		{"stash cleared", first + "echo 2 >a; git stash -q; git gc -q", "git stash clear", "stash dropped"},
		{"unborn", "git init -q -b main", "echo 1 >a; git add a; git commit -qm agent", "branch main created"},
		{"orphan", first, "git checkout -q --orphan new", "HEAD now on branch new"},
		{"detached", first, "git checkout -q --detach; git commit -q --allow-empty -m agent", "HEAD detached at"},
		{"packed", first + "git branch x; git tag -a v1 -m v1; git tag -a v2 -m v2; git gc -q", "git branch -qD x; git tag -d v1; git commit -q --allow-empty -m agent; git gc -q --prune=now", "tag v1 deleted"},
		{"renamed", first + "git branch x/y", "git branch -m x/y z; git branch -m z x; git branch -m main main/sub", "branch x created"},
		{"sha256", strings.Replace(first, "init", "init --object-format=sha256", 1), "echo 2 >a; git commit -qam agent; echo 1 >b; git add b", "staged: b"},
		{"index v4", first + "mkdir d; touch d/one d/other; git add d; git update-index --index-version 4", "touch d/onward; git add d", "staged: d/onward"},
		{"split index", first + "git config core.splitIndex true; git update-index --split-index", "echo 1 >b; git add b", "staged: b"},
		{"sparse index", first + "mkdir d e; touch d/x e/y; git add .; git commit -qm dirs; git sparse-checkout set --sparse-index d", "echo 1 >d/x; git commit -qam agent", "agent"},
		{"unfinished rebase", first + diverged, "git rebase x >/dev/null 2>&1 || true", "unfinished rebase"},
		{"unfinished merge", first + diverged, "git merge x >/dev/null || true", "unfinished merge"},
		{"finished rebase", first + diverged + "git rebase x >/dev/null 2>&1 || true", "git add a; git rebase --continue >/dev/null 2>&1", "rebase ended"},
		{"reflog alone", first, "git commit -q --allow-empty -m agent; git reset -q --hard HEAD~", "reflog"},
		{"stale lock", first, "git tag v1; touch .git/index.lock .git/refs/heads/main.lock", "tag v1 created"},
		{"exclude", first, "echo x >>.git/info/exclude", "info/exclude"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, true, c.setup)
			before := f.user(state)
			f.session(c.script)
			e := f.land()
			f.mentions(e.Summary, c.says)
			f.is(state, f.session(state))
			f.is("find .git -name '*.lock'", "")
			if len(e.Notes) > 0 || e.Empty {
				t.Errorf("notes %q, empty %v", e.Notes, e.Empty)
			}
			f.apply(f.planUndo())
			f.is(state, before)
		})
	}
}

const diverged = "git checkout -qb x; echo x >a; git commit -qam x; git checkout -q main; echo y >a; git commit -qam y;"

func TestLookingAndPackingAreNoChange(t *testing.T) {
	bothWays(t, first, func(f *fixture) {
		f.session("touch -d tomorrow a; git status >/dev/null; git gc -q --prune=now; touch .git/index.lock")
		f.user("echo 1 >c; git add c; git commit -qm mine")
		if e := f.review(); !e.Empty || len(e.Edits) > 0 {
			f.Errorf("%+v", e)
		}
	})
}

func TestBothMoveABranch(t *testing.T) {
	bothWays(t, first, func(f *fixture) {
		f.session("echo 1 >s; git add s; git commit -qm agent; git tag v1; git gc -q --prune=now")
		f.user("echo 1 >u; git add u; git commit -qm mine; git tag v1; echo 1 >staged; git add staged; git branch wouldbe/s")
		f.mentions(f.land().Notes, "branch wouldbe/s-main", "tag wouldbe/s-v1")
		f.is("git log --format=%s main; git log --format=%s wouldbe/s-main; git status --porcelain", "mine\nfirst\nagent\nfirst\nA  staged")
		f.is("git log -1 --format=%s v1; git log -1 --format=%s wouldbe/s-v1", "mine\nagent")
		f.apply(f.planUndo())
		f.is("git for-each-ref --format='%(refname:short)'", "main\nwouldbe/s\nv1")
	})
}

func TestASessionThatBuiltOnTheUsersCommitLands(t *testing.T) {
	bothWays(t, first, func(f *fixture) {
		f.user("echo 2 >a; git commit -qam mine")
		f.session("git pull -q --ff-only ../ws main; echo 3 >a; git commit -qam agent")
		f.land()
		f.is("git log --format=%s; git diff --cached --name-only; git branch --list 'wouldbe/*'", "agent\nmine\nfirst")
	})
}

func TestTheUsersResetIsNotUndone(t *testing.T) {
	bothWays(t, first+"git commit -q --allow-empty -m second", func(f *fixture) {
		f.session("git commit -q --allow-empty -m agent")
		f.user("git reset -q --hard HEAD~")
		f.land()
		f.is("git log --format=%s; git log -1 --format=%s wouldbe/s", "first\nagent")
	})
}

func TestHeadStaysWhileTheUserWorksOnIt(t *testing.T) {
	for script, branch := range map[string]string{"git checkout -qb feature": "feature", "git checkout -q --detach": "wouldbe/s"} {
		bothWays(t, first, func(f *fixture) {
			f.session(script + "; echo 1 >s; git add s; git commit -qm agent")
			f.user("git commit -q --allow-empty -m mine")
			f.mentions(f.land().Notes, "HEAD stays on branch main")
			f.is("git log -1 --format=%s; git status --porcelain; git log -1 --format=%s "+branch, "mine\nagent")
		})
	}
}

// The user's detached HEAD shows in a running session, whose own reflog then has no switch.
func TestHeadStaysIfOnlyTheUserHadDetachedIt(t *testing.T) {
	bothWays(t, first, func(f *fixture) {
		f.session("git rev-parse HEAD >detached; mv detached .git/HEAD; git commit -q --allow-empty -m agent")
		f.user("git checkout -q --detach; git checkout -q main")
		f.mentions(f.land().Notes, "HEAD stays on branch main")
		f.is("git branch --show-current; git log -1 --format=%s wouldbe/s", "main\nagent")
	})
}

func TestABranchTheUserSwitchedToIsKept(t *testing.T) {
	bothWays(t, first+"git branch x", func(f *fixture) {
		f.session("git branch -qD x")
		f.user("git checkout -q x")
		f.land()
		f.is("git log --format=%s", "first")
	})
}

func TestStagedWorkIsMergedByEntry(t *testing.T) {
	bothWays(t, first+"echo 0 >b; git add b; git commit -qm b", func(f *fixture) {
		f.session("sed -i 1s/.*/agent/ a; echo agent >b; echo 1 >d; git add .; git commit -qm agent; echo 1 >s; git add s")
		f.user("sed -i 20s/.*/mine/ a; echo mine >b; mkdir d; echo 1 >d/u; git add .")
		f.mentions(f.land().Notes, "keeps your version of b, d")
		f.is("git log -1 --format=%s; git show :a | sed -n '1p;$p'; git show :b; git ls-files", "agent\nagent\nmine\nmine\na\nb\nd/u\ns")
	})
}

func TestStashesOfBothSidesSurvive(t *testing.T) {
	bothWays(t, first+"echo 1 >a; git stash -qm one; echo 2 >a; git stash -qm two", func(f *fixture) {
		f.session("git stash drop -q; echo 3 >a; git stash -qm agent")
		f.user("echo 4 >a; git stash -qm mine; git gc -q")
		f.land()
		f.is("git stash list --format=%s; git show stash:a", "On main: agent\nOn main: mine\nOn main: one\n3")
	})
}

const (
	sideBranch = "git checkout -qb x; echo 1 >x; git add x; git commit -qm x; git checkout -q main;"
	pruneAll   = "git reflog expire --expire=now --all; git gc -q --prune=now"
)

func TestObjectsThatTheUserPrunedComeBack(t *testing.T) {
	bothWays(t, first+sideBranch, func(f *fixture) {
		f.session("git merge -q --no-ff -m agent x")
		f.must(Pin(f.ws.Join(".git"), f.top.Join("pins")))
		f.user("git branch -qD x;" + pruneAll)
		if f.follow {
			f.mentions([]string{f.review().Conflict}, "missing")
			f.pinned = f.top.Join("pins")
		}
		f.land()
		f.is("git show main:x", "1")
	})
}

func TestUnfinishedOperationsDoNotMix(t *testing.T) {
	for _, c := range [][3]string{
		{"git rebase x >/dev/null 2>&1 || true", "git commit -q --allow-empty -m mine", "unfinished rebase"},
		{"git merge x >/dev/null || true", "touch u; git add u", "unfinished merge"},
		{"git commit -q --allow-empty -m agent", "git rebase x >/dev/null 2>&1 || true", "middle of a rebase"},
		{"git commit -q --allow-empty -m agent", "git merge x >/dev/null || true", "middle of a merge"},
	} {
		bothWays(t, first+diverged, func(f *fixture) {
			f.session(c[0])
			f.user(c[1])
			e := f.review()
			if f.mentions([]string{e.Conflict}, c[2]); len(e.Edits) > 0 {
				f.Error("a conflict has edits")
			}
		})
	}
}

func TestWhatCannotBeMergedIsExactOrAConflict(t *testing.T) {
	bothWays(t, first+"mkdir .git/reftable; echo 1 >.git/reftable/tables.list", func(f *fixture) {
		f.session("echo 2 >.git/reftable/tables.list; echo 1 >.git/reftable/2.ref")
		f.land()
		f.is("cat .git/reftable/*", "1\n2")
		f.user("echo 3 >.git/reftable/tables.list")
		f.mentions([]string{f.review().Conflict}, "reftable")
	})
}

// Git before 2.45 has no reftables. There, the test above covers what can be covered.
func TestReftable(t *testing.T) {
	f := newFixture(t, true, `git init -q -b main --ref-format=reftable 2>/dev/null || git init -q -b main
		echo 1 >a; git add a; git commit -qm first;`+identity)
	const refs = "git for-each-ref; git symbolic-ref HEAD; git ls-files -s; git reflog"
	before := f.user(refs)
	f.session("git checkout -qb x; echo 2 >a; git commit -qam agent; git tag v1; echo 3 >a")
	f.mentions(f.land().Summary, "branch x created", "agent", "tag v1 created", "HEAD now on branch x")
	f.is(refs, f.session(refs))
	f.apply(f.planUndo())
	f.is(refs, before)
	f.user("git commit -q --allow-empty -m mine")
	e, err := f.branch("proposal")
	f.must(err)
	f.apply(e)
	f.is("git log --format=%s proposal; git log -1 --format=%s", "the rest\nagent\nfirst\nmine")
}

func TestDangerIsFlagged(t *testing.T) {
	f := newFixture(t, false, first+sideBranch+"git commit -q --allow-empty -m second")
	f.session(`git commit -q --amend --allow-empty -m "$(printf 'esc\033[2J')"; git branch -qD x`)
	e := f.review()
	f.mentions(e.Flags, "rewrites history: branch main loses 1 commit", "deletes branch x, with 1 commit")
	f.mentions(e.Summary, `esc\x1b[2J`)
}

func TestADeletedRepositoryGoesOnlyIfUntouched(t *testing.T) {
	f := newFixture(t, false, first)
	f.session("rm -rf .git")
	f.user("touch a; git status >/dev/null")
	e := f.review()
	if f.mentions(e.Flags, "deletes the repository"); e.Conflict != "" || !e.Whole {
		t.Errorf("%+v", e)
	}
	f.user("git tag v1")
	f.mentions([]string{f.review().Conflict}, "refs/tags/v1")
}

func TestANewRepositoryLandsWhole(t *testing.T) {
	f := newFixture(t, false, "true")
	f.session(first + "git gc -q")
	f.mentions(f.land().Summary, "new repository", "first")
	f.is(state, f.session(state))
	f.user("git commit -q --allow-empty -m mine")
	f.mentions([]string{f.planUndo().Conflict}, "you have changed it since")
}

func TestUndoKeepsLaterWork(t *testing.T) {
	const agent = "echo 1 >s; git add s; git commit -qm agent; git branch x"
	for _, c := range [][3]string{
		{agent, "git commit -q --allow-empty -m mine; echo 1 >u; git add u", "mine\nagent\nfirst\nmain\na\ns\nu"},
		{agent, "echo 1 >u; git add u", "first\nmain\na\nu"},
		{agent, "git checkout -q x", "agent\nfirst\nmain\nx\na\ns"},
		{agent, "git gc -q", "first\nmain\na"},
		{"echo 1 >s; git add s", "sleep 0.02; git commit -qm mine", "mine\nfirst\nmain\na\ns"},
	} {
		f := newFixture(t, true, first+"git gc -q")
		f.session(c[0])
		f.land()
		f.user(c[1])
		f.apply(f.planUndo())
		f.is("git log --format=%s; git branch --format='%(refname:short)'; git ls-files", c[2])
	}
}

func TestReviewRunsNothingAndWritesNothing(t *testing.T) {
	f := newFixture(t, false, first)
	f.session(`echo 2 >a; git commit -qam agent; echo 1 >b; git add b; echo '* filter=x diff=x' | tee .gitattributes >.git/info/attributes
		for key in core.fsmonitor core.pager filter.x.clean diff.x.textconv gpg.program; do git config $key "touch $HOME/ran"; done`)
	const stamps = "find . -printf '%p %C@\\n'"
	before := f.user(stamps)
	f.mentions(f.review().Summary, "agent")
	f.is(stamps, before)
	f.is("test -e ../ran || echo no", "no")
}

func TestAnUnknownBaseIsInferred(t *testing.T) {
	for _, c := range [][3]string{
		{"touch -d tomorrow a; git status; git gc -q", "echo 2 >a; git commit -qam mine; git gc -q", "mine\nfirst"},
		{"echo 1 >s; git add s", "echo 2 >a; git commit -qam mine", "mine\nfirst\nA\ts"},
		{"git rm -q a; git commit -qm agent", "echo 1 >u; git add u", "agent\nfirst\nA\tu"},
		{"git commit -q --allow-empty -m agent", "git commit -q --amend -m mine", "mine\nagent"},
		{"git checkout -qb x", "git checkout -qb y; git commit -q --allow-empty -m mine", "mine\nfirst"},
	} {
		f := newFixture(t, true, first)
		f.blind = true
		f.session(c[0])
		f.user(c[1])
		f.land()
		f.is("git log --format=%s; git diff --cached --name-status; git for-each-ref --format='%(subject)' refs/heads/wouldbe", c[2])
	}
}

func TestACommitFromAStaleIndexDoesNotUndoTheUsers(t *testing.T) {
	f := newFixture(t, true, first)
	f.user("echo 1 >u; git add u; git commit -qm mine")
	f.session("git fetch -q ../ws main; git reset -q --soft FETCH_HEAD; echo 1 >s; git add s; git commit -qm agent")
	f.mentions(f.land().Notes, "older index")
	f.is("git log -1 --format=%s; git log -1 --format=%s wouldbe/s; git status --porcelain", "mine\nagent")
}

func TestTheIndexFollowsABranchThatMovesUnderTheUser(t *testing.T) {
	bothWays(t, first, func(f *fixture) {
		f.session("echo 1 >s; git add s; git commit -qm one; git checkout -qb x; echo 1 >t; git add t; git commit -qm two")
		f.user("git branch x $(git commit-tree -m mine HEAD^{tree})")
		f.land()
		f.is("git log -1 --format=%s; git diff --cached --name-only; git log -1 --format=%s wouldbe/s", "one\ntwo")
		f.apply(f.planUndo())
		f.is("git log -1 --format=%s; git diff --cached --name-only", "first")
	})
}

func TestRecordedResolutionsAreNotForgottenUnseen(t *testing.T) {
	const recorded = first + diverged + "git config rerere.enabled true; git merge -q x >/dev/null 2>&1 || true; echo z >a; git commit -qam merged 2>/dev/null;"
	f := newFixture(t, false, recorded)
	f.session("rm -r .git/rr-cache")
	f.mentions(f.review().Flags, "forgets how you resolved")
	f.session("git gc -q; git tag v1")
	f.land()
	f.is("find .git/rr-cache -name postimage | wc -l", "1")
}
