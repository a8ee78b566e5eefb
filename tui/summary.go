package tui

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// maxNamedChanges is how many changes of each kind a summary lists by name.
const maxNamedChanges = 3

// A summary says what a commit or a discard involves, before the user confirms it.
type summary struct {
	app *app
	// Each picked change is counted in exactly one of these.
	byStatus                               map[Status]int
	inPart, repositories, renamedAndEdited int
	// Each picked change is also in exactly one of these.
	flagged, deleted, others []*Change
	noise                    int

	// destinations say where the commits of the picked repositories go.
	destinations []string

	outside, unviewed int
	// hidden counts the picks that the filter hides.
	hidden       int
	stillPending int
	// discarded counts the changes outside the workspace that the commit discards.
	discarded int
	// unpicked are the paths among those whose changes the picked git commits hold.
	unpicked []string
}

// summarise counts picked changes. The change at the path onScreen counts as viewed.
func summarise(a *app, what decision, picked []pickedChange, onScreen string) *summary {
	s, commits := &summary{app: a, byStatus: map[Status]int{}}, what == commitPicks
	for _, p := range picked {
		c, whole := p.change, p.lines == nil
		if commits && c.Destination != "" {
			s.destinations = append(s.destinations, c.Destination)
		}
		switch {
		case !whole:
			s.inPart++
		case c.Section == SectionRepository:
			s.repositories++
		case c.Edited:
			s.renamedAndEdited++
		default:
			s.byStatus[c.Status]++
		}
		switch {
		case commits && len(c.Flags) > 0:
			s.flagged = append(s.flagged, c)
		case c.isNoise():
			s.noise++
			continue
		case commits && whole && c.Status == Deleted:
			s.deleted = append(s.deleted, c)
		default:
			s.others = append(s.others, c)
		}
		if strings.HasPrefix(c.Path, "/") {
			s.outside++
		}
		if !p.viewed && c.Path != onScreen && c.needsReading() {
			s.unviewed++
		}
	}
	return s
}

// phrases returns the body of the dialog that asks for confirmation.
func (s *summary) phrases() []phrase {
	body := []phrase{{strong, joinCounts([]labelledCount{
		{s.byStatus[Added], "added"},
		{s.byStatus[Modified] + s.byStatus[TypeChanged], "modified"},
		{s.byStatus[Renamed], "renamed"},
		{s.renamedAndEdited, "renamed and edited"},
		{s.byStatus[Deleted], "deleted"},
		{s.inPart, "in part"},
		{s.repositories, "in git"},
	})}}
	for _, where := range s.destinations {
		body = append(body, phrase{strong, "In git, " + where + "."})
	}
	if len(s.unpicked) > 0 {
		body = append(body, phrase{danger, "The git commits hold unpicked changes to " + text.QuoteSome(s.unpicked) +
			". Discard those first to take them out of the commits."})
	}
	list := func(t tone, changes []*Change, noun string) {
		for _, c := range changes[:min(len(changes), maxNamedChanges)] {
			line := string(rune(c.Status)) + " " + keepEnd(s.app.shortPath(c.Path), 40)
			if t == warn {
				line += ": " + strings.Join(c.Flags, "; ")
			}
			body = append(body, phrase{t, keepStart(line, 66)})
		}
		if len(changes) > maxNamedChanges {
			body = append(body, phrase{t, "  and " + text.Count(len(changes)-maxNamedChanges, noun)})
		}
	}
	list(warn, s.flagged, "more flagged change")
	list(danger, s.deleted, "more deletion")
	list(plain, s.others, "other")
	if s.noise > 0 {
		body = append(body, phrase{dim, "  " + text.Number(s.noise) + " ignored, cached or temporary"})
	}
	body = append(body, phrase{})
	if s.discarded > 0 {
		body = append(body, phrase{danger, "This discards " + text.Count(s.discarded, "change") + " outside the workspace."})
	}
	cautions := joinCounts([]labelledCount{
		{s.outside, "outside the workspace"},
		{s.hidden, "hidden by the filter"},
		{s.unviewed, "not viewed"},
	})
	if cautions != "" {
		body = append(body, phrase{warn, cautions + "."})
	}
	rest := "Nothing stays pending."
	if s.stillPending > 0 {
		rest = "Still pending afterwards: " + text.Number(s.stillPending) + "."
	}
	return append(body, phrase{dim, rest + " You can undo this with z."})
}

type labelledCount struct {
	count int
	label string
}

// joinCounts returns text such as "2 added, 1 deleted". It leaves out the counts that are zero.
func joinCounts(counts []labelledCount) string {
	var parts []string
	for _, c := range counts {
		if c.count > 0 {
			parts = append(parts, text.Number(c.count)+" "+c.label)
		}
	}
	return strings.Join(parts, ", ")
}

// countPicked returns text such as "2 changes and part of 1 file".
func countPicked(picked []pickedChange) string {
	parts := 0
	for _, c := range picked {
		if c.lines != nil {
			parts++
		}
	}
	switch parts {
	case 0:
		return text.Count(len(picked), "change")
	case len(picked):
		return "part of " + text.Count(parts, "file")
	}
	return text.Count(len(picked)-parts, "change") + " and part of " + text.Count(parts, "file")
}
