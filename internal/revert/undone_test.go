package revert

import (
	"bytes"
	"testing"
)

func TestUndoneOnlyIn(t *testing.T) {
	for _, c := range []struct{ name, original, edited, other, keeper, want string }{
		{"the keeper has the edit", "a|b|c", "a|mine|c", "a|b|c", "a|mine|c", "a|b|c"},
		{"the keeper adds a line next to it", "a|b|c", "a|mine|c", "a|b|c", "a|mine|more|c", "a|b|c"},
		{"both add a line next to it", "a|b|c", "a|mine|c", "a|b|own|c", "a|mine|own|c", "a|mine|c"},
		{"the keeper has changed it", "a|b|c", "a|mine|c", "a|b|c", "a|own|c", "a|mine|c"},
		{"the keeper has reworded a line that came back", "a|b|c", "a|c", "a|b|c", "a|own|c", "a|c"},
	} {
		got := UndoneOnlyIn(lines(c.original), lines(c.edited), lines(c.other), lines(c.keeper))
		if !bytes.Equal(got, lines(c.want)) {
			t.Errorf("%s: got %q, want %q", c.name, got, lines(c.want))
		}
	}
}

func TestWithdrawn(t *testing.T) {
	for _, c := range []struct{ name, original, edited, now, keeper, want string }{
		{"a new line removed", "a|b|c", "a|DEBUG|b|c", "a|b|c", "a|DEBUG|b|c|own", "a|b|c"},
		{"a changed line restored", "a|b|c", "a|mine|c", "a|b|c", "a|mine|c|own", "a|b|c"},
		{"a removed line restored", "a|b|c", "a|c", "a|b|c", "a|c|own", "a|b|c"},
		{"one of two new lines removed", "a|b", "a|one|two|b", "a|two|b", "a|one|two|b", "a|two|b"},
		{"one of two edits removed", "a|b|c", "one|a|b|c|two", "a|b|c|two", "one|a|b|c|two", "a|b|c|two"},
		{"an edit corrected", "a|b|c", "a|wrong|c", "a|right|c", "a|wrong|c", "a|wrong|c"},
		{"an old line removed", "a|b|c|d", "mine|a|b|c|d", "mine|a|b|d", "mine|a|b|c|d", "mine|a|b|c|d"},
		{"a line that the keeper has changed", "a|b", "a|mine|b", "a|b", "a|built on|b", "a|mine|b"},
		{"a binary file restored", "\x00old", "\x00new", "\x00old", "\x00new", "\x00old"},
		{"a binary file changed again", "\x00old", "\x00new", "\x00newer", "\x00new", "\x00new"},
	} {
		got := Withdrawn(lines(c.original), lines(c.edited), lines(c.now), lines(c.keeper))
		if !bytes.Equal(got, lines(c.want)) {
			t.Errorf("%s: got %q, want %q", c.name, got, lines(c.want))
		}
	}
}
