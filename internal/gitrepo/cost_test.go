package gitrepo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// countGit puts a git on PATH that counts its runs, and returns how to read the count.
func countGit(f *fixture) func() int {
	real, err := exec.LookPath("git")
	f.must(err)
	bin, calls := string(f.top.Join("bin")), string(f.top.Join("calls"))
	f.must(os.Mkdir(bin, 0o755))
	f.must(os.WriteFile(bin+"/git", fmt.Appendf(nil, "#!/bin/sh\necho >>%q\nexec %q \"$@\"\n", calls, real), 0o755))
	f.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return func() int {
		lines, err := os.ReadFile(calls)
		f.must(err)
		return len(lines)
	}
}

func TestGitProcessesDoNotGrowWithTheChange(t *testing.T) {
	// branch NAME FROM puts a commit of its own on NAME1 to NAME40.
	const branch = `branch() { for i in $(seq 40); do
		printf 'commit refs/heads/%s%s\ncommitter T <t@example.invalid> 1700000000 +0000\ndata <<E\n%s %s\nE\nfrom %s^0\n' $1 $i "$3" $i $(eval echo $2)
	done | git fast-import --quiet --force; };`
	const files = `for i in $(seq 40); do seq $i 90 >f$i; done; git add .; git commit -qm files;`
	for name, c := range map[string]struct{ setup, session, user, summary string }{
		"staged on both sides": {files, `sed -i '1s/$/x/' f*; git add .`, `sed -i '$s/$/y/' f*; git add .`, "staged: f1"},
		"branches created":     {"true", `branch b main new`, "true", "branch b40 created"},
		"branches deleted":     {`branch b main old`, `git branch -qD $(seq -f b%g 40)`, "true", "branch b40 deleted"},
		"branches moved":       {`branch b main old`, `branch b 'refs/heads/b$i' session`, "true", "session 40"},
		"branches contested":   {`branch b main old`, `branch b 'refs/heads/b$i' session`, `branch b 'refs/heads/b$i' user`, "session 40"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, false, first+branch+c.setup)
			f.session(branch + c.session)
			f.user(branch + c.user)
			calls := countGit(f)
			change := f.review()
			if f.mentions(change.Summary, c.summary); change.Conflict != "" || calls() >= 30 {
				t.Errorf("%d git processes for 40 things; conflict %q", calls(), change.Conflict)
			}
		})
	}
}

func TestASliceAgreesWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var stream strings.Builder
	const commits = 40
	for i := 1; i <= commits; i++ {
		fmt.Fprintf(&stream, "commit refs/heads/c%d\nmark :%[1]d\ncommitter T <t@example.invalid> %d +0000\ndata 0\n", i, 1700000000+i)
		if i > 1 {
			fmt.Fprintf(&stream, "from :%d\n", max(1, i-1-random.IntN(5)))
		}
		if i > 1 && random.IntN(3) == 0 {
			fmt.Fprintf(&stream, "merge :%d\n", 1+random.IntN(i-1))
		}
	}
	f := newFixture(t, false, "git init -q; git fast-import --quiet <<E\n"+stream.String()+"E")
	var tips []oid
	for _, id := range strings.Fields(f.user(fmt.Sprintf("git rev-parse $(seq -f c%%g 10 %d)", commits))) {
		tips = append(tips, oid(id))
	}
	objects := newComparison(t.Context(), f.sides()).objects
	objects.preload(tips)
	for range 60 {
		a, b := tips[random.IntN(len(tips))], tips[random.IntN(len(tips))]
		want := strings.Fields(f.user(fmt.Sprintf("git rev-list %s ^%s", a, b)))
		if got := objects.commitsOnlyIn(a, b); !objects.graph.covers(a, b) || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%s without %s is %v, want %v", a, b, got, want)
		}
	}
}

func TestGCInAReftableIsNoChange(t *testing.T) {
	f := newFixture(t, false, `git init -q -b main --ref-format=reftable 2>/dev/null || git init -q -b main
		echo 1 >a; git add a; git commit -qm first; for i in 2 3; do echo $i >a; git stash -q; done; git branch x; git tag v1`)
	f.session("git gc -q")
	f.user("git commit -q --allow-empty -m mine")
	if change := f.review(); !change.Empty || len(change.Edits) > 0 {
		t.Errorf("a gc is %+v", change)
	}
	f.session("git stash drop -q stash@{1}")
	if change := f.review(); change.Empty {
		t.Error("dropping an older stash is no change")
	}
}
