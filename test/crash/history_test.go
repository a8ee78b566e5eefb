//go:build faults

package crash_test

import (
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

const repository = `git init -q -b main --template=; git add text; git commit -qm first`

func TestKillWhileCommitsLand(t *testing.T) {
	testenv.NeedTool(t, "git")
	// With fixed dates, each world of a scenario gets the same commits.
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+role+"_NAME", "Test")
		t.Setenv("GIT_"+role+"_EMAIL", "test@example.invalid")
		t.Setenv("GIT_"+role+"_DATE", "1000000000 +0000")
	}
	diverged := func(verb, reverse string, prelude ...string) scenario {
		return scenario{
			name: verb, verb: verb, reverse: reverse, prelude: prelude,
			setUp: repository, script: `sed -i 's/^2$/two/' text; git commit -qam session`, meanwhile: "git commit -qam mine",
		}
	}
	list := []scenario{diverged("rebase", "undo")}
	if os.Getenv("WOULDBE_TEST_LONG") != "" {
		list = append(list, diverged("refresh", ""), diverged("squash", "undo"), diverged("undo", "rebase", "rebase"))
	}
	throughout(t, list, plainSite(t, "overlay"), disaster{})
}

// describeRepository puts what git reads in place of the index, which holds inode numbers, and of the
// objects, which an undo leaves. Git fails if an object of the history is missing.
func (w *world) describeRepository(files testenv.Picture) {
	w.t.Helper()
	maps.DeleteFunc(files, func(path string, _ testenv.Shot) bool {
		return strings.HasPrefix(path, ".git/objects/") || path == ".git/index"
	})
	out, err := exec.Command("sh", "-ec", `cd "$0"; git ls-files -s; git log -p`, w.root).CombinedOutput()
	must(w.t, err)
	files[".git/index"] = testenv.Shot{Mode: 1, Data: string(out)}
}
