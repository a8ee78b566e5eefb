package diff

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// git runs git in dir, untouched by the user's configuration. Small exit codes are answers.
func git(t *testing.T, dir string, stdin []byte, args ...string) (out []byte, code int) {
	t.Helper()
	testenv.NeedTool(t, "git")
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(stdin), &stderr
	cmd.Env = []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || stderr.Len() > 0) {
		t.Fatalf("git %q: %v\n%s\n%.2000s", args, err, &stderr, stdin)
	}
	return out, cmd.ProcessState.ExitCode()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, dir string, s Side) {
	t.Helper()
	path := filepath.Join(dir, s.Path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	if s.Mode == modeSymlink {
		must(t, os.Symlink(string(s.Data), path))
	} else if s.Mode != 0 {
		must(t, os.WriteFile(path, s.Data, os.FileMode(s.Mode&0o777)))
	}
}

func regular(path, data string) Side { return Side{path, modeRegular, []byte(data)} }

// changes has one of each thing that a patch can say.
func changes() [][2]Side {
	all := [][2]Side{
		{{}, regular("added", "a\n")},
		{regular("deleted", "a\nb"), {}},
		{{}, regular("added empty", "")},
		{regular("deleted empty", ""), {}},
		{regular("emptied", "a\n"), regular("emptied", "")},
		{regular("mode b/only", "a\n"), {"mode b/only", 0o100755, []byte("a\n")}},
		{regular("mode", "a\n"), {"mode", 0o100755, []byte("b\n")}},
		{regular("old name", "a\n"), regular("dir/new name", "a\n")},
		{regular("from", "a\nb\n"), regular("to\n", "a\nc\n")},
		{{}, {"new link", modeSymlink, []byte("x")}},
		{{"link", modeSymlink, []byte("x")}, {"link", modeSymlink, []byte("y")}},
		{regular("type", "a\n"), {"type", modeSymlink, []byte("y")}},
		{regular("caf\xe9 \"q\"\t\\", "a"), regular("caf\xe9 \"q\"\t\\", "a\n")},
		{regular("crlf", "\xef\xbb\xbfa\r\nb\r\n"), regular("crlf", "\xef\xbb\xbfa\r\nc\r\n")},
		{regular("dashes", "-- a\n"), regular("dashes", "++ b\n")},
		{{}, regular("new.bin", "\x00\x01")},
		{regular("old.bin", "\x00\x01"), {}},
		{regular("a.bin", "\x00"+string(join(generate(seeded(1), 500, 999)))), regular("a.bin", "\x00\xff"+string(join(generate(seeded(1), 501, 999))))},
	}
	for seed := range uint64(100) {
		r, name := seeded(seed), fmt.Sprint("generated/", seed)
		text := generate(r, r.IntN(60), 20)
		old, new := roughen(r, join(text)), roughen(r, join(mutate(r, text, 1+r.IntN(5), 20)))
		if !bytes.Equal(old, new) {
			all = append(all, [2]Side{{name, modeRegular, old}, {name, modeRegular, new}})
		}
	}
	return all
}

func TestGitAppliesOurPatches(t *testing.T) {
	got, want := t.TempDir(), t.TempDir()
	var patch bytes.Buffer
	for _, c := range changes() {
		put(t, got, c[0])
		put(t, want, c[1])
		must(t, WritePatch(&patch, c[0], c[1], PatchOptions{Context: 3, Binary: true}))
	}
	git(t, got, patch.Bytes(), "apply", "--whitespace=nowarn")
	if out, code := git(t, got, nil, "diff", "--no-index", got, want); code != 0 {
		t.Fatalf("the trees differ:\n%s", out)
	}
}

func TestAPatchForATerminalHoldsNoControlCharacters(t *testing.T) {
	var out bytes.Buffer
	must(t, WritePatch(&out, regular("\x1b", "f\x1b\n1\n"), regular("\x1b", "f\x1b\n\x1b[8m\n"), PatchOptions{Escape: true}))
	if s := out.String(); strings.Contains(s, "\x1b") || !strings.Contains(s, `+\x1b[8m`) {
		t.Fatalf("got %q", s)
	}
}

func TestHardCasesAreAboutAsShortAsGits(t *testing.T) {
	dir := t.TempDir()
	for _, c := range hardCases() {
		put(t, dir, Side{"a", modeRegular, c.old})
		put(t, dir, Side{"b", modeRegular, c.new})
		out, _ := git(t, dir, nil, "diff", "--no-index", "--numstat", "a", "b")
		var gitAdded, gitDeleted int
		_, err := fmt.Sscan(string(out), &gitAdded, &gitDeleted)
		must(t, err)
		f := Compare(c.old, c.new)
		equal(t, c.name, f.Apply(everything(f)), c.new)
		added, deleted := f.Stat()
		t.Logf("%s: %d changed lines, git has %d", c.name, added+deleted, gitAdded+gitDeleted)
		if (added+deleted)*100 > (gitAdded+gitDeleted)*105 {
			t.Errorf("%s: over 5%% more than git", c.name)
		}
	}
}

func TestMergeAgreesWithGit(t *testing.T) {
	dir, clean := t.TempDir(), 0
	const rounds = 300
	for seed := range uint64(rounds) {
		// With distinct lines there is one shortest diff, so any disagreement is about merging.
		r := seeded(seed)
		text := generate(r, r.IntN(40), 1<<40)
		shared := mutate(r, text, r.IntN(2), 1<<40)
		base, ours, theirs := join(text), join(mutate(r, shared, r.IntN(4), 1<<40)), join(mutate(r, shared, r.IntN(4), 1<<40))
		if seed%5 == 0 {
			ours = bytes.TrimSuffix(ours, []byte("\n"))
		}
		put(t, dir, Side{"base", modeRegular, base})
		put(t, dir, Side{"ours", modeRegular, ours})
		put(t, dir, Side{"theirs", modeRegular, theirs})
		want, conflicts := git(t, dir, nil, "merge-file", "-p", "ours", "base", "theirs")
		m := Merge(base, ours, theirs)
		if m.Clean() != (conflicts == 0) {
			t.Fatalf("seed %d: clean is %v, but git has %d conflicts", seed, m.Clean(), conflicts)
		}
		if m.Clean() {
			clean++
			equal(t, fmt.Sprint("seed ", seed), m.Bytes(), want)
		}
		marked := m.Markers("ours", "theirs")
		for line := range bytes.Lines(ours) {
			if !bytes.Contains(base, line) && !bytes.Contains(theirs, line) && !bytes.Contains(marked, line) {
				t.Fatalf("seed %d: lost our line %q", seed, line)
			}
		}
	}
	if clean < rounds/5 || clean > rounds*9/10 {
		t.Fatalf("%d of %d merges were clean, so one kind is hardly tested", clean, rounds)
	}
}

func TestConflicts(t *testing.T) {
	m := Merge([]byte("a\r\nb\r\nc"), []byte("a\r\nsame\r\nmine"), []byte("a\r\nsame\r\nyours"))
	equal(t, "markers", m.Markers("x", "y"), []byte("a\r\nsame\r\n<<<<<<< x\r\nmine\r\n=======\r\nyours\r\n>>>>>>> y\r\n"))
	equal(t, "both", m.Resolve(func(_ int, c Conflict) []byte { return m.Both(c) }), []byte("a\r\nsame\r\nmine\r\nyours"))
	if c := m.Conflicts(); len(c) != 1 || c[0].OursStart != 3 || c[0].OursEnd != 3 || string(c[0].Base) != "b\r\nc" {
		t.Fatalf("got %+v", c)
	}
}
