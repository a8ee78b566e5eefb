package diff

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// generate makes n lines drawn from distinct values.
func generate(r *rand.Rand, n, distinct int) []string {
	out := make([]string, n)
	for i := range out {
		out[i] = fmt.Sprintf("line %d\n", r.IntN(distinct))
	}
	return out
}

// mutate replaces, inserts or deletes a few lines in each of edits places.
func mutate(r *rand.Rand, text []string, edits, distinct int) []string {
	places := make([]int, edits)
	for i := range places {
		places[i] = r.IntN(len(text) + 1)
	}
	slices.Sort(places)
	var out []string
	done := 0
	for _, at := range places {
		at = max(at, done)
		out = append(append(out, text[done:at]...), generate(r, r.IntN(3), distinct)...)
		done = min(at+r.IntN(3), len(text))
	}
	return append(out, text[done:]...)
}

func join(text []string) []byte { return []byte(strings.Join(text, "")) }

// roughen gives a text CRLF endings, Latin-1 bytes or no final newline, by chance.
func roughen(r *rand.Rand, data []byte) []byte {
	switch r.IntN(8) {
	case 0:
		return bytes.ReplaceAll(data, []byte("1\n"), []byte("1\r\n"))
	case 1:
		return bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("1"), []byte("\xe9")), []byte("2"), []byte("\xe8"))
	case 2, 3:
		return bytes.TrimSuffix(data, []byte("\n"))
	}
	return data
}

func everything(f *File) (sel Selection) {
	for _, h := range f.Hunks(0) {
		sel.Add(h)
	}
	return sel
}

func equal(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("%s:\n got %.400q\nwant %.400q", what, got, want)
	}
}

func fewestChanges(a, b []byte) int {
	x, y := slices.Collect(bytes.Lines(a)), slices.Collect(bytes.Lines(b))
	row := make([]int, len(y)+1)
	for i := range x {
		diagonal := 0
		for j := range y {
			best := max(row[j], row[j+1])
			if bytes.Equal(x[i], y[j]) {
				best = diagonal + 1
			}
			diagonal, row[j+1] = row[j+1], best
		}
	}
	return len(x) + len(y) - 2*row[len(y)]
}

func TestSmallDiffsAreExactAndShortest(t *testing.T) {
	for seed := range uint64(3000) {
		r := seeded(seed)
		distinct := 2 + r.IntN(30)
		text := generate(r, r.IntN(40), distinct)
		old, new := roughen(r, join(text)), roughen(r, join(mutate(r, text, r.IntN(12), distinct)))
		f := Compare(old, new)
		equal(t, "all applied", f.Apply(everything(f)), new)
		equal(t, "none applied", f.Apply(Selection{}), old)
		equal(t, "all taken back", f.Without(everything(f)), old)
		equal(t, "none taken back", f.Without(Selection{}), new)
		if got, want := Distance(old, new), fewestChanges(old, new); got != want {
			t.Fatalf("seed %d: %d changed lines, want %d", seed, got, want)
		}
	}
}

func TestPickingLines(t *testing.T) {
	for _, c := range []struct{ old, new, pick, applied, without string }{
		{"a\nb\n", "A\nB\n", "a A", "A\nb\n", "a\nB\n"},
		{"a\nb\n", "A\nB\n", "b B", "a\nB\n", "A\nb\n"},
		{"a\nb\n", "X\nA\nB\n", "a X A", "X\nA\nb\n", "a\nB\n"},
		{"a\nb\n", "X\n", "X", "a\nb\nX\n", ""},
		{"k\r\na", "k\r\nA\r\nB", "B", "k\r\na\r\nB", "k\r\nA\r\n"},
	} {
		f := Compare([]byte(c.old), []byte(c.new))
		var sel Selection
		for line := range f.Hunks(3)[0].Lines() {
			sel.Set(line, strings.Contains(c.pick, string(line.Text[:1])))
		}
		equal(t, "Apply "+c.pick, f.Apply(sel), []byte(c.applied))
		equal(t, "Without "+c.pick, f.Without(sel), []byte(c.without))
	}
}

func TestSplitPartsTileTheHunk(t *testing.T) {
	f := Compare([]byte("1\n2\n3\n4\n5\n6\n7\n"), []byte("1\nb\n3\n4\ne\n6\n7\nh\n"))
	var headers []string
	for _, part := range f.Hunks(3)[0].Split() {
		headers = append(headers, part.Header())
	}
	if want := []string{"@@ -1,3 +1,3 @@", "@@ -4,3 +4,3 @@", "@@ -7 +7,2 @@"}; !slices.Equal(headers, want) {
		t.Fatalf("got %q, want %q", headers, want)
	}
}

func TestAnAddedBlockKeepsItsShape(t *testing.T) {
	for _, c := range []struct{ before, block, after string }{
		{"func a() {\n\tx()\n}\n\n", "func b() {\n\tx()\n}\n\n", "func c() {\n\tx()\n}\n"},
		{"x\n\n", "/**\n * b\n */\nb()\n\n", "/**\n * c\n */\nc()\n"},
		{"[\n", "  {\n    1\n  },\n", "  {\n    2\n  },\n]\n"},
		{"func a() {\n\tx()\n}\n", "\nfunc b() {\n\tx()\n}\n", ""},
	} {
		var added []byte
		for line := range Compare([]byte(c.before+c.after), []byte(c.before+c.block+c.after)).Hunks(0)[0].Lines() {
			added = append(added, line.Text...)
		}
		equal(t, "added lines", added, []byte(c.block))
	}
}

func TestIgnoringSpace(t *testing.T) {
	added, deleted := CompareIgnoringSpace([]byte("if a {\nb\n}\n"), []byte("if a  {\r\n\tb\r\n\tc\r\n}")).Stat()
	if added != 1 || deleted != 0 {
		t.Fatalf("got +%d -%d, want +1 -0", added, deleted)
	}
}

func TestWords(t *testing.T) {
	show := func(line string, spans []Span) (out string) {
		for _, s := range spans {
			out += "[" + line[s.Start:s.End] + "]"
		}
		return out
	}
	for _, c := range []struct{ old, new, want string }{
		{"return count + 1", "return total + 1", "[count] [total]"},
		{"say(one two, three)", "say(uno dos, three)", "[one two] [uno dos]"},
		{"un caf\xe9 noir", "un caf\xe8 noir", "[\xe9] [\xe8]"},
		{"你好世界", "你好中界", "[世] [中]"},
		{"nothing alike", "wholly different", " "},
	} {
		deleted, added := Words([]byte(c.old), []byte(c.new))
		if got := show(c.old, deleted) + " " + show(c.new, added); got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.old, c.new, got, c.want)
		}
	}
}

type hardCase struct {
	name     string
	old, new []byte
}

func hardCases() []hardCase {
	r := seeded(7)
	unique, few, two := generate(r, 100_000, 1<<40), generate(r, 20_000, 50), generate(r, 100_000, 2)
	shuffled := slices.Clone(unique[:20_000])
	r.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return []hardCase{
		{"scattered edits", join(unique), join(mutate(r, unique, 5000, 1<<40))},
		{"total rewrite", join(unique), join(generate(r, 100_000, 1<<40))},
		{"moved block", join(unique), join(slices.Concat(unique[:100], unique[9000:], unique[100:9000]))},
		{"shuffled", join(unique[:20_000]), join(shuffled)},
		{"few values edited", join(few), join(mutate(r, few, 2000, 50))},
		{"few values rewritten", join(few), join(generate(r, 20_000, 50))},
		{"few values and a big insertion", join(few), join(mutate(r, slices.Concat(few[:500], generate(r, 5000, 50), few[500:]), 50, 50))},
		{"few values and a moved line", join(slices.Concat([]string{"x\n"}, few)), join(append(mutate(r, few, 2000, 50), "x\n"))},
		{"two values edited", join(two), join(mutate(r, two, 2000, 2))},
		{"two values rewritten", join(two), join(generate(r, 100_000, 2))},
		{"one huge line", bytes.Repeat([]byte("ab"), 5<<20), bytes.Repeat([]byte("ba"), 5<<20)},
	}
}

func TestMoreDistinctLinesThanThereAreRunes(t *testing.T) {
	var body []byte
	for i := range 1_200_000 {
		body = fmt.Appendf(body, "%x\n", i)
	}
	if got := Distance(slices.Concat([]byte("x\n"), body, []byte("y\n")), slices.Concat([]byte("y\n"), body, []byte("x\n"))); got != 4 {
		t.Fatalf("%d changed lines, want 4", got)
	}
}

func BenchmarkCompare(b *testing.B) {
	r := seeded(8)
	cases := append(hardCases(), hardCase{"largest text of two values",
		join(generate(r, MaxText/7, 2)), join(generate(r, MaxText/7, 2))})
	for _, c := range cases {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				Compare(c.old, c.new)
			}
		})
	}
}
