package gitrepo

import (
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func (f *fixture) branch(name string) (Change, error) {
	var work []tree.Edit
	for _, p := range f.differing(f.root("base"), f.root("head")) {
		if !p.In(f.ws.Join(".git")) {
			old, err := f.root("base").Stat(p)
			f.must(err)
			n, err := f.root("head").Stat(p)
			f.must(err)
			work = append(work, tree.Edit{Path: p, Old: old, New: n})
		}
	}
	return Branch(f.Context(), f.sides(), f.ws, name, Work{Edits: work, Message: "the rest"})
}

const identity = "git config user.name Test; git config user.email test@example.invalid;"

func TestABranchHoldsWhatGitAddWould(t *testing.T) {
	const more = "mkdir d gone; touch d/x gone/x file; echo '*.log' >.gitignore; echo '*.txt text' >.gitattributes; git add .; git commit -qm more;"
	for name, setup := range map[string]string{"unborn": "git init -q;", "sha1": first + more, "sha256": strings.Replace(first, "init", "init --object-format=sha256", 1) + more} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, true, setup+identity)
			f.session(`rm -rf d gone file; mkdir -p file/sub; echo 1 >d; echo 1 >file/sub/x; echo 1 >file.x; chmod +x file.x; ln -s d link
				echo 1 >x.log; printf 'a\r\n' >crlf.txt; echo 1 >"$(printf 'odd\n\377"')"; git add d; git commit -qm agent`)
			const rest = "git status --porcelain; cat .git/HEAD"
			before := f.user(rest)
			e, err := f.branch("proposal")
			f.must(err)
			f.apply(e)
			f.is(rest, before)
			f.is("git log -2 --format=%s proposal; git rev-parse proposal^{tree}", "the rest\nagent\n"+f.session("git add -A; git write-tree"))
		})
	}
}

func TestBranchRefusals(t *testing.T) {
	f := newFixture(t, false, first+identity+`git config filter.secret.clean "touch $HOME/ran"`)
	f.session("echo 'a filter=secret' >.gitattributes; echo 2 >a")
	for name, want := range map[string]string{"main": "taken", "main/x": "taken", "../x": "not a valid", "": "not a valid", "x": "filter secret"} {
		if _, err := f.branch(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", name, err, want)
		}
	}
	f.is("test -e ../ran || echo no", "no")
}

func TestABranchTakesAFilteredFileThatWasCommitted(t *testing.T) {
	f := newFixture(t, false, first+identity)
	f.session(`git config filter.rot.clean 'tr a-z n-za-m'; echo 'b filter=rot' >.gitattributes; echo secret >b
		touch -d yesterday b; git add .; git commit -qm agent`)
	e, err := f.branch("proposal")
	f.must(err)
	f.apply(e)
	f.is("git log -1 --format=%s proposal; git show proposal:b", "agent\nfrperg")
	f.session("echo SECRET >b")
	if _, err := f.branch("again"); err == nil {
		t.Error("a file that only the session has a filter for was stored raw")
	}
}

func TestABranchNamesTheSubmoduleCommitsThatItLacks(t *testing.T) {
	f := newFixture(t, false, first+identity+"git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib")
	f.session("git -C lib commit -q --allow-empty -m inner; git commit -qam agent")
	e, err := f.branch("proposal")
	f.must(err)
	f.mentions(e.Notes, "of the submodule lib")
}

func TestABranchIgnoresModesForEachSpellingOfFalse(t *testing.T) {
	for _, spelling := range []string{"False", "no", "off", "0"} {
		f := newFixture(t, false, first+identity+"git config core.fileMode "+spelling)
		f.session("echo 1 >tool; chmod +x tool")
		e, err := f.branch("proposal")
		f.must(err)
		f.apply(e)
		f.is("git rev-parse proposal^{tree}", f.session("git add -A; git write-tree"))
	}
}
