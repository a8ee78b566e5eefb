package tui

import (
	"slices"
)

// A listing is a Listing with an index of its paths. A listing never changes.
type listing struct {
	Listing
	byPath map[string]int
}

func newListing(l Listing) *listing {
	byPath := make(map[string]int, len(l.Changes))
	for i := range l.Changes {
		byPath[l.Changes[i].Path] = i
	}
	return &listing{l, byPath}
}

func (l *listing) equal(other Listing) bool {
	sameRun := l.Running == other.Running && l.Command == other.Command
	samePushes := slices.EqualFunc(l.Pushes, other.Pushes, func(a, b Push) bool { return a.ID == b.ID && slices.Equal(a.Flags, b.Flags) })
	return sameRun && samePushes && slices.EqualFunc(l.Changes, other.Changes, looksTheSame)
}

// looksTheSame reports whether the screen would show two changes in the same way.
func looksTheSame(a, b Change) bool {
	sameContent := a.Path == b.Path && a.Fingerprint == b.Fingerprint
	sameGroup := headingOf(&a) == headingOf(&b) && a.Fold == b.Fold && a.MovedTo == b.MovedTo
	sameWarnings := a.Conflict == b.Conflict && slices.Equal(a.Flags, b.Flags)
	return sameContent && sameGroup && sameWarnings
}
