package gitrepo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// randomCommands may fail, as they would for a person: on a missing branch, or a dirty tree.
func randomCommands(rng *rand.Rand, who string, n int) string {
	commands := []string{
		"echo $T >$F; git add $F; git commit -m $T", "echo $T >$F; git add $F; git commit -m $T", "echo $T >$F; git add $F",
		"git commit --amend --allow-empty -m $T", "git reset --hard HEAD~", "git reset", "git rm -f $F",
		"git checkout -b $B", "git checkout $B", "git checkout --detach", "git branch -D $B", "git branch -m $B", "git branch -f $B",
		"git merge -m $T $B || git merge --abort", "git rebase $B || git rebase --abort", "git tag -f -a -m $T v1", "git tag -d v1",
		"echo $T >a; git stash", "git stash drop", "git status", "git pack-refs --all", "git gc --prune=now", pruneAll,
	}
	var script strings.Builder
	for i := range n {
		fmt.Fprintf(&script, "T=%s%d F=%c B=%s; (%s) >/dev/null 2>&1 || true\n", who, i, 'a'+rng.IntN(3),
			[]string{"main", "x", "y", "y/z"}[rng.IntN(4)], commands[rng.IntN(len(commands))])
	}
	return script.String()
}

// Set WOULDBE_TEST_SEEDS for a longer run.
func TestInterleavedCommandsLoseNothing(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("WOULDBE_TEST_SEEDS"))
	if err != nil {
		seeds = 16
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			f := newFixture(t, seed%2 == 0, first+sideBranch+randomCommands(rng, "start", 3))
			f.blind = seed%4 == 0
			f.pinned = f.top.Join("pins")
			f.must(Pin(f.ws.Join(".git"), f.pinned))
			const tips = "git for-each-ref --format='%(objectname)' refs/heads"
			start, startState := f.user("git rev-list --branches"), f.user(state)
			agent, mine := randomCommands(rng, "agent", 7), randomCommands(rng, "mine", rng.IntN(4)*2)
			t.Logf("session:\n%suser:\n%s", agent, mine)
			f.session(agent)
			f.user(mine)
			// Either side may drop what both started with; what one of them made must stay.
			made := f.session(tips) + "\n" + f.user(tips)
			before := f.user("git for-each-ref; cat .git/HEAD")
			e := f.land()
			reachable := f.user("git rev-list --branches")
			for _, tip := range strings.Fields(made) {
				if !strings.Contains(reachable+start, tip) {
					t.Errorf("%s is on no branch\n%q", tip, e.Notes)
				}
			}
			f.is("git status >/dev/null && git write-tree >/dev/null && echo ok", "ok")
			if mine == "" && !e.Empty {
				f.is(state, f.session(state))
			}
			f.apply(f.planUndo())
			f.is("git for-each-ref; cat .git/HEAD", before)
			if mine == "" {
				f.is(state, startState)
			}
		})
	}
}
