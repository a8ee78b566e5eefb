package gitrepo

import (
	"slices"
	"strings"
)

// mergeExclude plans info/exclude when both sides have changed it. The user's patterns come first.
func (r *review) mergeExclude() {
	const rel = "info/exclude"
	patterns := func(data []byte) []string {
		if len(data) > 0 && data[len(data)-1] != '\n' {
			data = append(slices.Clip(data), '\n')
		}
		return slices.Collect(strings.Lines(string(data)))
	}
	live := patterns(r.live.read(rel))
	if merged := mergeLines(patterns(r.base.read(rel)), live, patterns(r.head.read(rel)), true); !slices.Equal(merged, live) {
		r.write(rel, []byte(strings.Join(merged, "")))
	}
}
