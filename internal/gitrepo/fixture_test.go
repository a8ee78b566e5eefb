package gitrepo

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/commit"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A fixture is a real work tree, and two copies of it that stand for a session's base and head.
type fixture struct {
	*testing.T
	top, ws tree.Path
	// follow makes base and head show the real files wherever the session changed nothing, as on overlay.
	follow bool
	// blind forgets the base of whatever both sides changed, as when they did so during one run.
	blind  bool
	pinned tree.Path
	landed []tree.Path
}

const first = "git init -q -b main; seq 20 >a; git add a; git commit -qm first;"

func newFixture(t *testing.T, follow bool, setup string) *fixture {
	t.Helper()
	testenv.NeedTool(t, "git")
	top := tree.Path(testenv.Dir(t))
	f := &fixture{T: t, top: top, ws: top.Join("ws"), follow: follow}
	f.sh(top, "mkdir ws scratch; cd ws;"+setup+"\ncd ..; cp -a ws base; cp -a ws head")
	return f
}

// bothWays runs a test with a frozen base, and with one that follows the real files.
func bothWays(t *testing.T, setup string, test func(f *fixture)) {
	t.Run("frozen", func(t *testing.T) { t.Parallel(); test(newFixture(t, false, setup)) })
	t.Run("following", func(t *testing.T) { t.Parallel(); test(newFixture(t, true, setup)) })
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) sh(dir tree.Path, script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = string(dir)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + string(f.top), "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimRight(string(out), "\n")
}

func (f *fixture) user(script string) string    { f.Helper(); return f.sh(f.ws, script) }
func (f *fixture) session(script string) string { f.Helper(); return f.sh(f.top.Join("head"), script) }

func (f *fixture) is(script, want string) {
	f.Helper()
	if got := f.user(script); got != want {
		g, w := strings.Split(got, "\n"), strings.Split(want, "\n")
		f.Errorf("%.80q\nunwanted: %q\nmissing: %q", script, without(g, w, itself), without(w, g, itself))
	}
}

func (f *fixture) mentions(lines []string, wants ...string) {
	f.Helper()
	for _, want := range wants {
		if all := strings.Join(lines, "\n"); !strings.Contains(all, want) {
			f.Errorf("no %q in:\n%s", want, all)
		}
	}
}

func (f *fixture) root(name string) *tree.Root { return &tree.Root{Real: f.top.Join(name), At: f.ws} }

// differing lists the paths at which two trees differ.
func (f *fixture) differing(a, b tree.Reader) []tree.Path {
	var paths []tree.Path
	for _, pair := range [][2]tree.Reader{{a, b}, {b, a}} {
		f.must(tree.Walk(pair[0], f.ws, func(p tree.Path, n tree.Node) error {
			other, err := pair[1].Stat(p)
			f.must(err)
			same, err := tree.SameContent(n, other)
			if !same {
				paths = append(paths, p)
			}
			return err
		}))
	}
	slices.SortFunc(paths, tree.Path.Compare)
	return slices.Compact(paths)
}

// A follower has its own version of some paths, and shows the real files elsewhere.
type follower struct {
	own   tree.Reader
	paths []tree.Path
}

func (r follower) Stat(p tree.Path) (tree.Node, error) {
	if slices.Contains(r.paths, p) {
		return r.own.Stat(p)
	}
	return tree.Live().Stat(p)
}

func (r follower) List(p tree.Path) ([]string, error) {
	names, err := tree.Live().List(p)
	for _, own := range r.paths {
		if own.Dir() == p {
			names = append(names, own.Base())
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (f *fixture) sides() Sides {
	s := Sides{
		Dir: f.ws.Join(".git"), Base: f.root("base"), Head: f.root("head"), Live: tree.Live(),
		Session: "s", TempDir: string(f.top.Join("scratch")), Pinned: f.pinned, Unknown: map[tree.Path][]tree.Node{},
	}
	finder := NewFinder(nil, s.Base, s.Head)
	changed := f.differing(s.Base, s.Head)
	for _, p := range changed {
		if owner, internal := finder.Owner(p); owner == s.Dir && internal {
			s.Changed = append(s.Changed, p)
		}
	}
	if f.follow {
		companions, err := Companions(s.Base, s.Dir)
		f.must(err)
		for _, p := range f.differing(s.Base, s.Live) {
			n, err := s.Live.Stat(p)
			f.must(err)
			isMetadata := n.Kind == tree.File && !strings.Contains(string(p), "/objects/")
			needsBase := slices.Contains(s.Changed, p) || slices.Contains(companions, p)
			if f.blind && isMetadata && needsBase {
				s.Unknown[p] = nil
				f.must(tree.RemoveAll(f.root("base").Locate(p)))
			}
		}
		s.Base, s.Head = follower{s.Base, slices.Concat(changed, companions)}, follower{s.Head, changed}
	}
	return s
}

func (f *fixture) review() Change {
	f.Helper()
	e, err := Plan(f.Context(), f.sides())
	f.must(err)
	return e
}

func (f *fixture) apply(e Change) {
	f.Helper()
	if e.Conflict != "" {
		f.Fatalf("conflict: %s", e.Conflict)
	}
	name, err := os.MkdirTemp(string(f.top), "job")
	f.must(err)
	job := tree.Path(name)
	f.must(commit.Apply(f.Context(), commit.Job{Dir: job, Edits: e.Edits, Locks: e.Locks, BackupDir: func(tree.Path) tree.Path { return job.Join("shelf") }}))
	_, err = commit.Recover(job)
	f.must(err)
	f.user("if test -d .git; then git fsck --strict --no-dangling >&2; git rev-list --all --reflog --objects --quiet; fi")
}

// land commits the repository's entry alone, and keeps what undo needs.
func (f *fixture) land() Change {
	f.Helper()
	e := f.review()
	f.sh(f.top, "cp -a ws before")
	f.apply(e)
	f.sh(f.top, "cp -a ws after")
	for _, edit := range e.Edits {
		f.landed = append(f.landed, edit.Path)
	}
	return e
}

func (f *fixture) planUndo() Change {
	f.Helper()
	e, err := Plan(f.Context(), Sides{
		Dir: f.ws.Join(".git"), Changed: f.landed, Live: tree.Live(), Session: "s", TempDir: string(f.top.Join("scratch")), Undo: true,
		Base: follower{f.root("after"), f.landed}, Head: follower{f.root("before"), f.landed},
	})
	f.must(err)
	return e
}

// state prints all that a user can see of a repository.
const state = `git for-each-ref; cat .git/HEAD; git ls-files -s -t -v; git stash list --format='%H %gs'
cd .git; find logs -type f -size +0 2>/dev/null | sort | xargs -r tail -n +1 -v; ls -d *_HEAD rebase-* 2>/dev/null || true`
