package gitrepo

import "slices"

// without returns the lines of a that are not in b, comparing lines by key. A line that is in a twice and
// in b once stays once.
func without(a, b []string, key func(string) string) []string {
	counts := make(map[string]int, len(b))
	for _, line := range b {
		counts[key(line)]++
	}
	var rest []string
	for _, line := range a {
		if counts[key(line)]--; counts[key(line)] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

func itself(line string) string { return line }

// mergeLines returns live followed by the lines that head added to base. If remove is set, it leaves out
// the lines that head removed from base.
func mergeLines(base, live, head []string, remove bool) []string {
	added := without(without(head, base, itself), without(live, base, itself), itself)
	if remove {
		live = without(live, without(base, head, itself), itself)
	}
	return slices.Concat(live, added)
}
