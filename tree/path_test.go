package tree

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.OwnMounts()
	// Seeded, unless the command line says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func anyPath() *rapid.Generator[Path] {
	// These sort on both sides of the slash.
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a.b", "a-", "ab", "a\xff", "\n", "b"}), 0, 4)
	return rapid.Map(names, func(names []string) Path { return Path("/" + strings.Join(names, "/")) })
}

func namesOf(p Path) []string {
	return strings.FieldsFunc(string(p), func(r rune) bool { return r == '/' })
}

func TestPathsBehaveAsListsOfNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, q := anyPath().Draw(t, "p"), anyPath().Draw(t, "q")
		a, b := namesOf(p), namesOf(q)
		in := len(a) >= len(b) && slices.Equal(a[:len(b)], b)
		switch {
		case p.Compare(q) != slices.Compare(a, b):
			t.Fatalf("Compare gives %d", p.Compare(q))
		case p.In(q) != in || p.Below(q) != (in && p != q):
			t.Fatalf("In gives %t, and Below %t", p.In(q), p.Below(q))
		case in && q.Join(p.Rel(q)) != p:
			t.Fatalf("Rel gives %q", p.Rel(q))
		case p.Dir().Join(p.Base()) != p:
			t.Fatalf("Dir gives %q, and Base %q", p.Dir(), p.Base())
		}
	})
}

func TestXattrsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bytes := rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 300), func(b []byte) string { return string(b) })
		attrs := rapid.MapOf(bytes, bytes).Draw(t, "attrs")
		encoded := MakeXattrs(attrs)
		if got := maps.Collect(encoded.All); !maps.Equal(got, attrs) {
			t.Fatalf("got %q", got)
		}
		cut := encoded[:rapid.IntRange(0, len(encoded)).Draw(t, "cut")]
		if got := maps.Collect(cut.All); len(got) > len(attrs) {
			t.Fatalf("a part yields more than the whole: %q", got)
		}
	})
}
