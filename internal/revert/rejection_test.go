package revert

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTakeOut(t *testing.T) {
	text := func(words string) []byte {
		if words == "" {
			return nil
		}
		return []byte(strings.ReplaceAll(words, " ", "\n") + "\n")
	}
	const conflict = "conflict"
	for _, c := range []struct {
		name, parent, version, before, left string
		isDraft                             bool
		want                                string
	}{
		{"a line beside one that stays", "a b", "a k s b", "a k s b c", "a k b c", true, "a k b"},
		{"an edit beside one that stays", "a b c", "A B c", "A B C", "a B C", true, "a B c"},
		{"a version from before the change", "a b c", "a B c", "A B c", "a B c", true, "a B c"},
		{"a deletion", "a b c d", "a c d", "a c D", "a b c D", true, "a b c d"},
		{"an edit of a line that was deleted later", "a b c", "a B c", "a c", "a b c", true, "a b c"},
		{"an earlier form", "a b", "a s1 } b", "a s2 b", "a b", true, "a b"},
		{"an earlier form of its neighbour", "a b", "a k1 s b", "a k2 s b", "a k2 b", true, "a k1 b"},
		{"earlier forms of both", "a b", "a k1 s1 b", "a k2 s2 b", "a k2 b", true, conflict},
		{"a line that has moved", "a b c d", "s a b c d", "a b c d s", "a b c d", true, conflict},
		{"other work in the same place", "a b", "a other } b", "a s } b", "a b", false, "a other } b"},
		{"other work on the same line", "a b c", "a other c", "a s c", "a b c", false, "a other c"},
		{"other work elsewhere", "a b c", "a s b other", "a s b c", "a b c", false, "a b other"},
		{"other work inside it", "a b", "a s other b", "a s t b", "a b", false, conflict},
		{"a branch from before the deleted line", "a c d", "a c other", "a c d", "a b c d", false, "a c other"},
	} {
		got, clean := NewRejection(text(c.before), text(c.left)).TakeOut(text(c.version), text(c.parent), c.isDraft)
		if clean != (c.want != conflict) || clean && string(got) != string(text(c.want)) {
			t.Errorf("%s: got %q, clean %t; want %q", c.name, got, clean, c.want)
		}
	}
}

func TestTakeOutKeepsLineEnds(t *testing.T) {
	got, _ := NewRejection([]byte("a\r\nk\r\nb\r\ns"), []byte("a\r\nk\r\nb\r\n")).TakeOut([]byte("a\r\nb\r\ns"), []byte("a\r\nb\r\n"), true)
	if string(got) != "a\r\nb\r\n" {
		t.Errorf("got %q", got)
	}
}

// Each line gets at most one edit, which a commit has or lacks, and which the user rejects or accepts. The
// commit must be left with exactly the accepted edits that it had.
func TestTakeOutLeavesTheAcceptedEdits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parent, version, before, left, want string
		for i := range rapid.IntRange(1, 8).Draw(t, "lines") {
			old, added := fmt.Sprintf("old%d\n", i), fmt.Sprintf("new%d\n", i)
			edited := rapid.SampledFrom([]string{old, added, old + added, ""}).Draw(t, "edit")
			committed, accepted := rapid.Bool().Draw(t, "committed"), rapid.Bool().Draw(t, "accepted")
			pick := func(hasEdit bool) string { return map[bool]string{true: edited, false: old}[hasEdit] }
			parent, before, version = parent+old, before+edited, version+pick(committed)
			left, want = left+pick(accepted), want+pick(committed && accepted)
		}
		got, clean := NewRejection([]byte(before), []byte(left)).TakeOut([]byte(version), []byte(parent), true)
		if clean && string(got) != want {
			t.Fatalf("version %q, before %q, left %q: got %q, want %q", version, before, left, got, want)
		}
	})
}
