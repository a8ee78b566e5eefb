package text

import "strings"

// QuoteSome lists paths for a message, each as Quote gives it. Of a long list it names the first few and
// counts the rest.
func QuoteSome(paths []string) string {
	const mostNamed = 8
	var names []string
	for _, p := range paths[:min(len(paths), mostNamed)] {
		names = append(names, Quote(p))
	}
	if len(paths) <= mostNamed {
		return strings.Join(names, ", ")
	}
	return strings.Join(names, ", ") + " and " + Count(len(paths)-mostNamed, "other")
}
