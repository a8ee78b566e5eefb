package change

import (
	"strings"
	"testing"
)

func FuzzParseConfigKeepsEveryByte(f *testing.F) {
	f.Add("# top\n[remote \"a.b\"]\r\n\tfetch = one \\\n two ; why\n\tflag\n[core]\n\tx = \"q;\"")
	f.Fuzz(func(t *testing.T, text string) {
		file, ok := parseConfig([]byte(text))
		var joined strings.Builder
		seen := map[configID]bool{}
		for _, line := range file {
			if joined.WriteString(line.text); seen[line.id] {
				t.Fatalf("two lines are both %+v", line.id)
			}
			seen[line.id] = true
		}
		if ok && joined.String() != strings.TrimPrefix(text, byteOrderMark) {
			t.Fatalf("%q became %q", text, joined.String())
		}
	})
}
