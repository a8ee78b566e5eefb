package diff

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// checkPatch applies a patch to the old sides of changes and expects the new sides.
func checkPatch(t *testing.T, patch []byte) {
	t.Helper()
	got, want := map[string]Side{}, map[string]Side{}
	for _, c := range changes() {
		got[c[0].Path], want[c[1].Path] = c[0], c[1]
	}
	files, err := ParsePatch(bytes.NewReader(patch))
	must(t, err)
	before := maps.Clone(got)
	for _, f := range files {
		old := before[f.OldPath]
		data, err := f.Apply(old.Data)
		must(t, err)
		if f.NewMode != 0 {
			old.Mode = f.NewMode
		}
		delete(got, f.OldPath)
		got[f.NewPath] = Side{f.NewPath, old.Mode, data}
	}
	delete(got, "")
	delete(want, "")
	for path, w := range want {
		if equal(t, path, got[path].Data, w.Data); got[path].Mode != w.Mode {
			t.Errorf("%s: mode %o, want %o", path, got[path].Mode, w.Mode)
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d files, want %d", len(got), len(want))
	}
}

func ourPatch(all [][2]Side, context int) []byte {
	var patch bytes.Buffer
	for _, c := range all {
		if err := WritePatch(&patch, c[0], c[1], PatchOptions{Context: context, Binary: true}); err != nil {
			panic(err)
		}
	}
	return patch.Bytes()
}

func TestOurPatchesReadBack(t *testing.T) {
	checkPatch(t, ourPatch(changes(), 3))
	checkPatch(t, ourPatch(changes(), 0))
	checkPatch(t, append([]byte("\xef\xbb\xbf"), bytes.ReplaceAll(ourPatch(changes(), 3), []byte("\n"), []byte("\r\n"))...))
}

func TestGitsPatchesAreRead(t *testing.T) {
	dir := t.TempDir()
	git(t, dir, nil, "init", "-q")
	for side := range 2 {
		for _, c := range changes() {
			if side == 1 && c[0].Mode != 0 {
				must(t, os.Remove(filepath.Join(dir, c[0].Path)))
			}
			put(t, dir, c[side])
		}
		git(t, dir, nil, "add", "-A")
		git(t, dir, nil, "-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-qm", "m")
	}
	patch, _ := git(t, dir, nil, "format-patch", "-1", "--stdout", "-M")
	if !bytes.Contains(patch, []byte("\ndelta ")) {
		t.Fatal("git wrote no binary delta, so none is tested")
	}
	checkPatch(t, patch)
}

func TestPlainPatches(t *testing.T) {
	const hunk = "@@ -1,3 +1,3 @@\n a\n-b\n+B\n\n"
	for _, c := range []struct{ patch, oldPath, newPath, old, want string }{
		{"--- old/d/x\t2020-01-01\n+++ new/d/x\t2020-01-02\n" + hunk, "d/x", "d/x", "a\nb\n\n", "a\nB\n\n"},
		{"--- x.orig\n+++ x\n" + hunk, "x", "x", "0\n0\na\nb\n\nz", "0\n0\na\nB\n\nz"},
		{"--- d/x\n+++ d/x\n" + hunk, "d/x", "d/x", "a\nb \n\n", "does not match"},
		{"--- a/x\t1970-01-01 01:00:00.000000000 +0100\n+++ b/x\n@@ -0,0 +1 @@\n+a\n", "", "x", "", "a\n"},
		{"--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+a\n", "", "x", "mine\n", "exists"},
		{"--- a/x\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "x", "", "a\nmine\n", "has content"},
	} {
		files, err := ParsePatch(strings.NewReader(c.patch))
		must(t, err)
		if f := files[0]; f.OldPath != c.oldPath || f.NewPath != c.newPath {
			t.Errorf("%q: names %q and %q", c.patch, f.OldPath, f.NewPath)
		}
		got, err := files[0].Apply([]byte(c.old))
		if err == nil && string(got) != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %q, %v; want %q", c.patch, got, err, c.want)
		}
	}
}

func TestBadPatchesAreRefused(t *testing.T) {
	const head, hunk = "diff --git a/x b/x\n", "@@ -1 +1 @@\n-a\n+b\n"
	for patch, want := range map[string]string{
		"hello\n":                                        "no patch",
		"\x1b[1m" + head:                                 "colour codes",
		hunk:                                             "no file",
		"--- a/../x\n+++ b/../x\n" + hunk:                "inside the project",
		"--- /x\n+++ /x\n" + hunk:                        "inside the project",
		"--- x\n+++ x\n@@ -1,2 +1,2 @@\n-a\n":            "cut short",
		"--- x\n+++ x\n" + hunk + "+c\n":                 "line 6 of the patch: the hunk is longer",
		head + "--- a/x\n+++ b/y\n" + hunk:               "names differ",
		head + "new file mode 160000\n":                  "submodule",
		head + "Binary files a/x and b/x differ\n":       "missing",
		head + "GIT binary patch\nliteral 99999999999\n": "1 GiB",
		head + "GIT binary patch\nliteral 1\nA00000\n\n": "damaged",
	} {
		if _, err := ParsePatch(strings.NewReader(patch)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", patch, err, want)
		}
	}
}

func TestPatchCutInsideALineIsRefused(t *testing.T) {
	patch := "diff --git a/x b/x\nindex 1111111..2222222 100644\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+a line\n@@ -9 +9 @@\n-b\n+another\n" +
		"diff --git a/old b/renamed\nsimilarity index 100%\nrename from old\nrename to renamed\n" +
		"diff --git a/y b/y\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n"
	for _, patch := range []string{patch, strings.ReplaceAll(patch, "\n", "\r\n")} {
		whole := len(strings.TrimSpace(patch))
		for size := 1; size <= len(patch); size++ {
			_, err := ParsePatch(strings.NewReader(patch[:size]))
			if size >= whole && err != nil || size < whole && patch[size-1] != '\n' && err == nil {
				t.Errorf("%q: got %v", patch[:size], err)
			}
		}
	}
	if _, err := ParsePatch(strings.NewReader("diff --git a/x b/x\nnew file mode 100644\nindex 0000000..2222222\n")); err == nil {
		t.Error("a new file whose content is cut off was taken for an empty one")
	}
}

func TestLargeInputIsRefusedEarly(t *testing.T) {
	const patch = "--- x\n+++ x\n@@ -1 +1 @@\n-a\n+b\n"
	for _, start := range []string{"", patch} {
		for _, filler := range []string{"text\n", "\x00", "\n"} {
			rest := strings.NewReader(strings.Repeat(filler, 3*maxProse/len(filler)))
			if _, err := ParsePatch(io.MultiReader(strings.NewReader(start), rest)); err == nil || rest.Len() < maxProse {
				t.Errorf("%q and then %q: got %v, with %d bytes unread", start, filler, err, rest.Len())
			}
		}
	}
	mail := "From 1 Mon Sep 17 00:00:00 2001\nSubject: x\n\n" + strings.Repeat("A long message.\n", 100_000) + "---\n" + patch + "-- \n2.39.0"
	if files, err := ParsePatch(strings.NewReader(strings.Repeat(mail+"\n", 3) + mail)); err != nil || len(files) != 4 {
		t.Errorf("mails: got %d files and %v", len(files), err)
	}
}

func FuzzParsePatch(f *testing.F) {
	for _, c := range changes()[:20] {
		f.Add(ourPatch([][2]Side{c}, 3), c[0].Data)
	}
	f.Fuzz(func(t *testing.T, patch, old []byte) {
		files, _ := ParsePatch(bytes.NewReader(patch))
		for _, file := range files {
			for _, path := range []string{file.OldPath, file.NewPath} {
				if path != "" && !filepath.IsLocal(path) {
					t.Fatalf("accepted the path %q", path)
				}
			}
			if new, err := file.Apply(old); err == nil && file.NewPath == "" && len(new) > 0 {
				t.Fatalf("a deletion left %q", new)
			}
		}
		// Any two inputs also make a patch that must read back.
		files, err := ParsePatch(bytes.NewReader(ourPatch([][2]Side{{{"x", modeRegular, old}, {"x", 0o100755, patch}}}, 1)))
		must(t, err)
		got, err := files[0].Apply(old)
		must(t, err)
		equal(t, "round trip", got, patch)
	})
}
