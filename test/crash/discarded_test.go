//go:build faults

package crash_test

import (
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// A discard that a kill interrupts must still keep its file out of the commits, once it has happened at all.
func TestDiscardedStaysOutOfCommitsAfterAKill(t *testing.T) {
	testenv.NeedTool(t, "git")
	const commit = "git add -A; git -c user.name=Test -c user.email=test@example.invalid commit -qm "
	for _, point := range []string{"logged", "landed", "amending"} {
		t.Run(point, func(t *testing.T) {
			w := plainSite(t, "overlay").world(t)
			w.user("chmod -R u+rwX .; rm -rf ./*; seq 40 >text; echo 1 >gone; git init -q; " + commit + "first")
			w.run("s", `sed -i '3s/$/ SECRET/; 30s/$/ kept/' text; rm gone; echo SECRET >new; `+commit+"work")
			for _, verb := range []string{"discard part", "commit"} {
				if reached := w.interrupt(verb, point, ""); reached != point {
					t.Fatalf("%s did not reach the point", verb)
				}
				if w.do("recover"); point == "logged" {
					w.do(verb) // It was rolled back.
				}
			}
			w.user(`git fsck; git grep -q kept HEAD; test -z "$(git status -s; git cat-file --batch-all-objects --batch | grep -a SECRET)"`)
		})
	}
}
