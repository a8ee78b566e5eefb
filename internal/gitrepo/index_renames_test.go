package gitrepo

import (
	"strings"
	"testing"
)

// stagedWords prints each path of the index, with the lines of its file that are words.
const stagedWords = `for p in $(git ls-files); do echo $p $(git show :$p | grep -a '^[a-z]'); done`

func TestStagedWorkIsMergedAcrossRenames(t *testing.T) {
	const agent, mine = "sed -i 1s/.*/agent/ a; git add a;", "sed -i 20s/.*/mine/ a; git add a;"
	const rename, clash = "git mv a b;", "sed -i 1s/.*/mine/ a; git add a;"
	const binary, pruned = `printf '\0' >>a; git commit -qam binary`, "echo 21 >>a; git add a"
	for name, c := range map[string]struct{ setup, session, user, want, kept string }{
		"the user renames":       {"", agent, rename, "b agent", ""},
		"the session renames":    {"", rename, mine, "b mine", ""},
		"the renamer edits too":  {"", agent + rename, mine, "b agent mine", ""},
		"both rename":            {"", agent + rename, mine + rename, "b agent mine", ""},
		"a binary file":          {binary, rename, mine, "b mine", ""},
		"into its own directory": {"", "git mv a b; mkdir a; git mv b a/b", mine, "a/b mine", ""},
		"the edits clash":        {"", agent + rename, clash, "b mine", "b"},
		"another file clashes":   {"", rename + "echo agent >c; git add c", mine + "echo mine >c; git add c", "b mine\nc mine", "c"},
		"a deletion":             {"", "git rm -q a; echo agent >b; git add b", mine, "a mine\nb agent", "a"},
		"the name is taken":      {"", rename, mine + "echo other >b; git add b", "a mine\nb other", "a, b"},
		"the name is reused":     {"", rename, "git rm -q a; echo other >b; git add b", "b other", "b"},
		"the name is a folder":   {"", rename, mine + "mkdir b; echo other >b/c; git add b", "a mine\nb/c other", "a, b"},
		"the base is pruned":     {pruned, agent + rename, mine + "git gc -q --prune=now", "a mine\nb agent", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, true, first+c.setup)
			f.session(c.session + "\ngit commit -qm agent")
			f.user(c.user)
			before := f.user(stagedWords)
			_, kept, _ := strings.Cut(strings.Join(f.land().Notes, "\n"), "keeps your version of ")
			if kept != c.kept {
				t.Errorf("the index keeps the user's version of %q, want %q", kept, c.kept)
			}
			f.is("git fsck --no-dangling;"+stagedWords, c.want)
			f.apply(f.planUndo())
			f.is(stagedWords, before)
		})
	}
}

func TestUndoKeepsARenameThatTheUserCommitted(t *testing.T) {
	f := newFixture(t, true, first)
	f.session("git mv a b")
	f.land()
	f.user("mv a b; sleep 0.02; git commit -qm mine; sed -i 20s/.*/mine/ b; git add b")
	f.apply(f.planUndo())
	f.is(stagedWords, "b mine")
}
