package gitrepo

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestDiscover(t *testing.T) {
	f := newFixture(t, false, first+"mkdir -p sub/.git; git worktree add -q ../linked; git init -q --separate-git-dir ../store ../apart")
	for dir, want := range map[string][]string{
		"ws/sub": {"ws", "ws/.git"}, "linked": {"linked", "ws/.git/worktrees/linked", "ws/.git"}, "apart": {"apart", "store"},
	} {
		worktree, dirs, ok := Discover(string(f.top.Join(dir)))
		if !ok || !slices.EqualFunc(append([]tree.Path{worktree}, dirs...), want, func(p tree.Path, rel string) bool { return p == f.top.Join(rel) }) {
			t.Errorf("%s: %s %s", dir, worktree, dirs)
		}
	}
}

func TestOwnerAndFlag(t *testing.T) {
	f := newFixture(t, false, first+"mkdir .git/modules; git init -q --bare .git/modules/lib/hooks; git init -q --bare r.git; git init -q --bare store; git init -q n; rm -r n/.git/hooks; ln -s .. n/.git/hooks")
	finder := NewFinder([]tree.Path{f.ws.Join("store")}, tree.Live())
	for _, c := range []struct {
		path, owner       string
		internal, flagged bool
	}{
		{"a", "", false, false}, {"x.git/config", "", false, false}, {".gitattributes", "", false, true}, {"sub/.git", "", false, true},
		{".git", ".git", true, false}, {".git/index", ".git", true, false}, {".git/refs/heads/config", ".git", true, false},
		{".git/config", ".git", false, true}, {".git/commondir", ".git", false, true}, {".git/unknown", ".git", false, false},
		{".git/hooks/pre-commit", ".git", false, true}, {".git/hooks/pre-commit.sample", ".git", true, false},
		{".git/worktrees/w/HEAD", ".git", true, false}, {".git/worktrees/w/config.worktree", ".git", false, true},
		{".git/modules/lib", ".git", true, false}, {".git/modules/lib/hooks/HEAD", ".git/modules/lib/hooks", true, false},
		{"r.git/hooks/update", "r.git", false, true}, {"store/config", "store", false, true}, {"n/.git/hooks", "n/.git", false, true},
	} {
		p, want := f.ws.Join(c.path), f.ws.Join(c.owner)
		if c.owner == "" {
			want = ""
		}
		if owner, internal := finder.Owner(p); owner != want || internal != c.internal || (finder.Flag(p) != "") != c.flagged {
			t.Errorf("%s: %q, internal %v, flag %q", c.path, owner, internal, finder.Flag(p))
		}
	}
}

func TestIgnoredAgreesWithGit(t *testing.T) {
	f := newFixture(t, false, `git init -q; echo local >>.git/info/exclude
		printf '\357\273\277*.log\r\n!keep.log\n/top\nbuild/\nd/**/deep\nall/**\n!all/but\n{a,b}\n\\#x\nspace  \nn[[:digit:]]\n\377*' >.gitignore
		for d in . d d/e build all; do mkdir -p $d; for n in x.log keep.log top deep but a '{a,b}' '#x' space n1 nx local "$(printf '\377z')"; do touch "$d/$n"; done; done
		touch d/build; echo '!x.log' >d/e/.gitignore`)
	ignored := strings.Split(f.user("git ls-files -z -o -i --exclude-standard"), "\x00")
	ig := Ignored(tree.Live(), f.ws)
	f.must(tree.Walk(tree.Live(), f.ws, func(p tree.Path, n tree.Node) error {
		if _, got := ig.Top(p, false); !n.IsDir() && got != slices.Contains(ignored, p.Rel(f.ws)) {
			t.Errorf("%q: ignored is %v", p.Rel(f.ws), got)
		}
		return nil
	}))
	if top, _ := ig.Top(f.ws.Join("build/x/y"), false); top != f.ws.Join("build") {
		t.Errorf("top is %s", top)
	}
}

func TestPattern(t *testing.T) {
	for _, c := range []struct {
		glob, path string
		want       bool
	}{{"*.go", "a/b.go", true}, {"/b.go", "a/b.go", false}, {"a", "x/a/b", true}, {"a/", "a", false}, {"a/*", "a/b/c", true}, {"a/*.go", "x/a/b.go", false}, {"**/b", "b", true}} {
		if m, err := Pattern(c.glob); err != nil || m.Match(c.path, false) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if _, err := Pattern("a["); err == nil {
		t.Error("a malformed glob was taken")
	}
}

func TestCleanBlobsAreTheBytesOnDisk(t *testing.T) {
	f := newFixture(t, false, `git init -q; git config filter.rot.clean 'tr a-z n-za-m'
		printf '* text=auto\nrot filter=rot\n' >.git/info/attributes
		for n in plain edited rot assumed; do echo $n >$n; done; printf 'a\r\n' >crlf; ln -s plain link
		sleep 0.02; git add . 2>/dev/null; git update-index --assume-unchanged assumed; echo EDITED >edited`)
	clean, err := CleanBlobs(t.Context(), f.ws, "")
	f.must(err)
	blobs, err := OpenBlobs(t.Context(), f.ws, "")
	f.must(err)
	if _, err := blobs.Get(strings.Repeat("1", 40)); !errors.Is(err, tree.ErrNoContent) {
		t.Errorf("a missing blob: %v", err)
	}
	if data, err := blobs.Get(clean[f.ws.Join("plain")].Blob); len(clean) != 1 || string(data) != "plain\n" {
		t.Errorf("%v: %q, %v", clean, data, err)
	}
	f.must(blobs.Close())
}

func TestADamagedIndexIsRefused(t *testing.T) {
	for _, revision := range []string{"2", "4"} {
		f := newFixture(t, false, "git init -q; touch one other; git add .; git update-index --index-version "+revision)
		data := []byte(f.user("cat .git/index; echo x"))
		data = data[:len(data)-1]
		if entries, err := parseIndex(data, formatSHA1); err != nil || len(entries) != 2 || entries[1].path != "other" {
			t.Fatalf("%v, %v", entries, err)
		}
		for size := range len(data) {
			if _, err := parseIndex(data[:size], formatSHA1); err == nil {
				t.Errorf("version %s cut to %d bytes was taken", revision, size)
			}
		}
	}
}
