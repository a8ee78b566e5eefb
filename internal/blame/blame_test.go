package blame

import (
	"maps"
	"strings"
	"testing"
)

func TestALineGoesToTheVersionSinceWhichItHasStood(t *testing.T) {
	text := func(letters string) []byte { return []byte(strings.Join(strings.Split(letters, ""), "\n") + "\n") }
	// X comes first and stays. Y comes, goes and comes again. b goes in the second version, and d goes twice.
	got := Of(text("abcde"), [][]byte{text("abXceY"), text("ZaXcde"), text("ZaXceY")})
	if !maps.Equal(got.Added, map[int]int{1: 1, 3: 0, 6: 2}) || !maps.Equal(got.Deleted, map[int]int{2: 1, 4: 2}) {
		t.Errorf("got %v", got)
	}
}
