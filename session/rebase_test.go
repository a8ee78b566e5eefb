package session_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/session"
)

var (
	rebaseSeed  = flag.Uint64("rebase.seed", 0, "the first history for TestRebaseLikeGit")
	rebaseCount = flag.Uint64("rebase.count", 24, "how many histories TestRebaseLikeGit tries")
)

// TestRebaseLikeGit gives a user and a session random commits. A commit with a rebase must then make the
// same trees, authors and messages, in the same order, as `git rebase` does, or else both must conflict.
func TestRebaseLikeGit(t *testing.T) {
	home := togetherHome(t)
	for seed := *rebaseSeed; seed < *rebaseSeed+*rebaseCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			compareRebases(t, filepath.Join(home, fmt.Sprint(seed)), seed)
		})
	}
}

func compareRebases(t *testing.T, top string, seed uint64) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	mustGit := func(dir string, args ...string) string {
		t.Helper()
		out, err := git(dir, args...)
		must(err)
		return out
	}
	oracle, ws := filepath.Join(top, "oracle"), filepath.Join(top, "ws")
	must(errors.Join(os.MkdirAll(oracle, 0o755), os.WriteFile(filepath.Join(top, "stream"), drawHistories(t, seed), 0o644)))
	mustGit(oracle, "init", "-q", "--template=")
	mustGit(oracle, "-c", "alias.load=!git fast-import --quiet <../stream", "load")
	mustGit(top, "clone", "-q", "--template=", "--no-local", "--single-branch", "-b", "main", oracle, ws)

	w, err := session.Open(t.Context(), session.Options{Dir: ws, State: filepath.Join(top, "state")})
	must(err)
	s, err := w.Create(t.Context(), session.CreateOptions{Backend: []string{"overlay", "overlay", "copy"}[seed%3]})
	must(err)
	defer s.Close()
	exit, err := s.Run(t.Context(), session.Command{Args: []string{"git", "pull", "-q", "--ff-only", oracle, "session"}, Stderr: os.Stderr})
	if must(err); exit.Status != 0 {
		t.Fatalf("the session's git exited %d", exit.Status)
	}
	mustGit(ws, "pull", "-q", "--ff-only", oracle, "user")

	history := func(dir string) string { return mustGit(dir, "log", "--format=%T %an %ae %ad %B") }
	before := history(ws)
	mustGit(oracle, "switch", "-q", "session")
	merged, mergeErr := git(oracle, "merge-tree", "--write-tree", "user", "session")
	_, gitErr := git(oracle, "rebase", "user")
	if gitErr != nil && !strings.Contains(gitErr.Error(), "could not apply") {
		t.Fatal(gitErr)
	}
	// Git's rebase can take back the user's work where a merge would not, and wouldbe refuses that.
	if gitErr == nil && mergeErr == nil && merged != mustGit(oracle, "rev-parse", "HEAD^{tree}") {
		gitErr = errors.New("its rebase and its merge differ")
	}
	_, err = s.Commit(t.Context(), session.CommitOptions{Rebase: session.RebaseOn})
	_, conflict := errors.AsType[*session.ConflictError](err)
	want := before
	switch {
	case err != nil && (!conflict || gitErr == nil):
		t.Fatalf("git rebases cleanly: %t, and the commit fails: %v", gitErr == nil, err)
	case err == nil && gitErr != nil:
		t.Fatalf("the commit lands, and git does not rebase: %v", gitErr)
	case err == nil:
		want = history(oracle)
	}
	t.Logf("conflict: %t", conflict)
	if got := history(ws); got != want {
		t.Fatalf("the history is\n%s\nwant\n%s", got, want)
	}
	if status := mustGit(ws, "status", "--short"); status != "" {
		t.Fatalf("git status shows\n%s", status)
	}
	mustGit(ws, "fsck", "--strict", "--no-dangling")
}

// A draftFile is a file of a random history.
type draftFile struct {
	mode  string
	lines []string
}

// A historyWriter writes random commits as a stream for `git fast-import`.
type historyWriter struct {
	t       *testing.T
	dice    *rand.Rand
	stream  strings.Builder
	commits int
}

// drawHistories returns a commit on main, and the branches session and user that go on from it.
func drawHistories(t *testing.T, seed uint64) []byte {
	w := &historyWriter{t: t, dice: rand.New(rand.NewPCG(seed, 17))}
	first := map[string]draftFile{}
	for _, name := range []string{"a", "b", "src/c", "src/d", "src/deep/e", "doc/f"} {
		first[name] = newDraftFile(name)
	}
	w.commit("main", "", first)
	var sessionsSteps []uint64
	for _, branch := range []string{"session", "user"} {
		files, parent := maps.Clone(first), "main"
		for range 1 + w.dice.IntN(3) {
			for range oneOf(w.dice, 0, 1, 1, 1, 1, 1, 2, 2) {
				// The user sometimes makes the same change as the session, as by a cherry-pick.
				step := w.dice.Uint64()
				if branch == "session" {
					sessionsSteps = append(sessionsSteps, step)
				} else if len(sessionsSteps) > 0 && w.dice.IntN(5) == 0 {
					step = oneOf(w.dice, sessionsSteps...)
				}
				t.Logf("%s: %s", branch, changeFiles(files, step))
			}
			w.commit(branch, parent, files)
			parent = ""
		}
	}
	return []byte(w.stream.String())
}

func newDraftFile(name string) draftFile {
	f := draftFile{mode: "100644"}
	for i := range 14 {
		f.lines = append(f.lines, fmt.Sprintf("line %d of %s\n", i, name))
	}
	return f
}

// changeFiles makes the change that a seed stands for, and describes it.
func changeFiles(files map[string]draftFile, seed uint64) string {
	d := rand.New(rand.NewPCG(seed, 0))
	names := slices.Sorted(maps.Keys(files))
	name, token := names[d.IntN(len(names))], fmt.Sprintf("%x", uint16(seed))
	f := draftFile{files[name].mode, slices.Clone(files[name].lines)}
	at, dir := d.IntN(len(f.lines)), oneOf(d, ".", path.Dir(name), "src", "doc", "new")
	verb := oneOf(d, "edit", "edit", "edit", "insert", "insert", "cut", "chmod", "add", "add", "delete", "rename", "rename", "rename and edit", "rename directory")
	switch verb {
	case "edit":
		f.lines[at] = token + "\n"
	case "insert":
		f.lines = slices.Insert(f.lines, at, token+"\n")
	case "cut":
		f.lines = slices.Delete(f.lines, at, at+1)
	case "chmod":
		f.mode = "100755"
	case "add":
		name, f = path.Join(dir, oneOf(d, "g", token)), newDraftFile(token)
	case "delete":
		if len(files) > 1 {
			delete(files, name)
		}
		return "delete " + name
	case "rename and edit":
		f.lines[at] = token + "\n"
		fallthrough
	case "rename":
		delete(files, name)
		verb, name = verb+" "+name, path.Join(dir, oneOf(d, path.Base(name), token))
	case "rename directory":
		for _, old := range names {
			if rest, inside := strings.CutPrefix(old, path.Dir(name)+"/"); inside {
				files["dir"+token+"/"+rest] = files[old]
				delete(files, old)
			}
		}
		return verb + " " + path.Dir(name)
	}
	files[name] = f
	return fmt.Sprint(verb, " ", name, " ", at)
}

func (w *historyWriter) commit(branch, parent string, files map[string]draftFile) {
	w.commits++
	w.t.Logf("%s: commit %d", branch, w.commits)
	data := func(text string) { fmt.Fprintf(&w.stream, "data %d\n%s\n", len(text), text) }
	who := fmt.Sprintf("Author %d <a%[1]d@example.invalid> %d +0100", w.commits, 1e9+w.dice.IntN(1000))
	fmt.Fprintf(&w.stream, "commit refs/heads/%s\nauthor %s\ncommitter T <t@example.invalid> %d +0000\n", branch, who, 1e9+w.commits)
	data(fmt.Sprintf("Commit %d\n\nOf %s.\n", w.commits, branch))
	if parent != "" {
		fmt.Fprintf(&w.stream, "from refs/heads/%s\n", parent)
	}
	w.stream.WriteString("deleteall\n")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&w.stream, "M %s inline %s\n", files[name].mode, name)
		data(strings.Join(files[name].lines, ""))
	}
}
