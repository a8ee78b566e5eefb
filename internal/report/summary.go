package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// A Summary is a review laid out in rows. Every change has a row of its own or is counted in a folded one.
type Summary struct {
	// Sections are those that have changes, the most important first.
	Sections []Section
	// Shortened means that rows were folded or left out to make the summary fit.
	Shortened bool
}

// A Section is the rows under one heading.
type Section struct {
	Kind session.Section
	// Generated means that the rows are the generated files of that kind, which come after the others.
	Generated bool
	Rows      []Row
}

// A Row is one line of a summary: a change, several changes folded together, or a detail.
type Row struct {
	// Changes is nil for a detail.
	Changes []*session.Change
	// Folded means that the row stands for changes below Dir. If Dir is empty, it stands for all the
	// changes that did not fit.
	Folded bool
	Dir    string
	// MovedFrom is where the files of Dir were, if the row stands for their move.
	MovedFrom string
	// Detail is one line about the repository in the row above, such as a commit.
	Detail string

	// path is what foldAtDepth goes by, and depth counts the directories in it. A row that must not be folded has neither.
	path  string
	depth int
}

func (r *Row) place() {
	switch {
	case r.tellsOfMove():
	case r.Folded:
		r.path = r.Dir + "/"
	default:
		r.path = r.Changes[0].Path
	}
	r.depth = strings.Count(r.path, "/")
}

// IsDetail reports whether the row is a line about a repository, and so has no changes.
func (r Row) IsDetail() bool { return r.Changes == nil }

// Summarise lays out a review in at most that many lines, counting one for each section's heading. If
// lines is 0 or less, it folds nothing.
func Summarise(r *session.Review, lines int) (summary Summary) {
	for ranked := r.Ranked(); len(ranked) > 0; {
		kind := ranked[0].Section
		end := slices.IndexFunc(ranked, func(c *session.Change) bool { return c.Section != kind })
		if end < 0 {
			end = len(ranked)
		}
		var own, generated []*session.Change
		for _, c := range ranked[:end] {
			if c.Generated && kind == session.SectionEdit && !isPlainMove(c) {
				generated = append(generated, c)
			} else {
				own = append(own, c)
			}
		}
		if len(own) > 0 {
			summary.Sections = append(summary.Sections, Section{Kind: kind, Rows: rowsOf(own, lines > 0)})
		}
		if len(generated) > 0 {
			summary.Sections = append(summary.Sections, Section{Kind: kind, Generated: true, Rows: rowsOf(generated, lines > 0)})
		}
		ranked = ranked[end:]
	}
	if lines <= 0 {
		return summary
	}
	for i, share := range shareLines(summary.Sections, lines-len(summary.Sections)) {
		if section := &summary.Sections[i]; len(section.Rows) > share {
			section.Rows, summary.Shortened = fitRows(section.Rows, max(share, 1)), true
		}
	}
	return summary
}

// Rows lays out changes, without headings, in at most that many lines.
func Rows(changes []*session.Change, lines int) []Row { return fitRows(rowsOf(changes, true), lines) }

// rowsOf gives each change a row. With fold, each directory of noise and each moved directory gets a
// single row instead.
func rowsOf(changes []*session.Change, fold bool) (rows []Row) {
	type group struct{ dir, movedFrom string }
	rowOfDir := map[group]int{}
	if !slices.ContainsFunc(changes, func(c *session.Change) bool { return c.Fold != "" }) {
		rows = make([]Row, 0, len(changes))
	}
	for _, c := range changes {
		dir, movedFrom := c.Fold, ""
		if dir == "" && isPlainMove(c) {
			dir, movedFrom = c.MovedTo, c.MovedFrom
		}
		// A conflict or a flagged change must not disappear into a directory of noise.
		mustBeSeen := c.Section <= session.SectionFlagged && !isPlainMove(c)
		if !fold || dir == "" || mustBeSeen {
			rows = append(rows, Row{Changes: []*session.Change{c}})
			for _, line := range c.Summary() {
				rows = append(rows, Row{Detail: line})
			}
		} else if i, ok := rowOfDir[group{dir, movedFrom}]; ok {
			rows[i].Changes = append(rows[i].Changes, c)
		} else {
			rowOfDir[group{dir, movedFrom}] = len(rows)
			rows = append(rows, Row{Changes: []*session.Change{c}, Dir: dir, MovedFrom: movedFrom, Folded: true})
		}
	}
	return rows
}

// isPlainMove reports whether a file has moved with its directory, and is otherwise as it was.
func isPlainMove(c *session.Change) bool { return c.MovedTo != "" && !c.Edited }

// tellsOfMove reports whether a row is a moved directory, or a file that was edited on its way. Folded together,
// the edit would pass for one more rename.
func (r Row) tellsOfMove() bool {
	return r.MovedFrom != "" || !r.Folded && r.Changes[0].MovedTo != ""
}

// shareLines gives lines to the sections in turn, one at a time, until the lines run out or every
// section has enough. It returns how many each section got.
func shareLines(sections []Section, lines int) []int {
	shares := make([]int, len(sections))
	for gaveAny := true; gaveAny && lines > 0; {
		gaveAny = false
		for i, section := range sections {
			if shares[i] < len(section.Rows) && lines > 0 {
				shares[i]++
				lines--
				gaveAny = true
			}
		}
	}
	return shares
}

// deepestFold is the depth of the first directories that fitRows tries to fold.
const deepestFold = 12

// fitRows reduces rows to that many lines. It first leaves out details, then folds directories from the
// deepest up, and at last folds whatever is left into one row.
func fitRows(rows []Row, lines int) []Row {
	rows = trimDetails(rows, lines)
	if len(rows) <= lines {
		return rows
	}
	for i := range rows {
		rows[i].place()
	}
	for depth := deepestFold; depth > 0 && len(rows) > lines; depth-- {
		rows = foldAtDepth(rows, depth, len(rows)-lines)
	}
	if len(rows) <= lines {
		return rows
	}
	// Rows with several changes go first, and then the edits within moves, so that it is the others that lose their rows.
	rank := func(r Row) int {
		switch {
		case len(r.Changes) > 1:
			return 0
		case r.tellsOfMove():
			return 1
		}
		return 2
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return rank(a) - rank(b) })
	rest := Row{Folded: true}
	for _, r := range rows[lines-1:] {
		rest.Changes = append(rest.Changes, r.Changes...)
	}
	return append(rows[:lines-1], rest)
}

// trimDetails replaces the last details of repositories with "..." until the rows fit. If that is not
// enough, it removes all details.
func trimDetails(rows []Row, lines int) []Row {
	for i := len(rows) - 1; i >= 0 && len(rows) > lines; i-- {
		if rows[i].IsDetail() {
			if i+1 < len(rows) && rows[i+1].IsDetail() {
				rows = slices.Delete(rows, i+1, i+2)
			}
			rows[i].Detail = "..."
		}
	}
	if len(rows) > lines {
		rows = slices.DeleteFunc(rows, Row.IsDetail)
	}
	return rows
}

// foldAtDepth folds directories of that depth, the fullest first, until there are excess rows fewer. It reuses rows.
func foldAtDepth(rows []Row, depth, excess int) (folded []Row) {
	dirs, rowsIn := make([]string, len(rows)), map[string]int{}
	for i := range rows {
		if rows[i].depth < depth {
			continue
		}
		if dirs[i] = dirAtDepth(rows[i].path, depth); dirs[i] != "" {
			rowsIn[dirs[i]]++
		}
	}
	fullestFirst := func(a, b string) int { return cmp.Or(rowsIn[b]-rowsIn[a], strings.Compare(a, b)) }
	toFold := map[string]bool{}
	for _, dir := range slices.SortedFunc(maps.Keys(rowsIn), fullestFirst) {
		if excess > 0 && rowsIn[dir] > 1 {
			toFold[dir] = true
			excess -= rowsIn[dir] - 1
		}
	}
	if len(toFold) == 0 {
		return rows
	}
	rowOfDir := map[string]int{}
	folded = rows[:0]
	for i, r := range rows {
		switch j, hasRow := rowOfDir[dirs[i]]; {
		case dirs[i] == "" || !toFold[dirs[i]]:
			folded = append(folded, r)
		case hasRow:
			folded[j].Changes = append(folded[j].Changes, r.Changes...)
		default:
			rowOfDir[dirs[i]] = len(folded)
			folded = append(folded, Row{Changes: slices.Clone(r.Changes), Dir: dirs[i], Folded: true})
			folded[len(folded)-1].place()
		}
	}
	return folded
}

// dirAtDepth returns the first depth names of a path, or "" unless the path has more names than that.
func dirAtDepth(path string, depth int) string {
	for i := 1; i < len(path); i++ {
		if path[i] == '/' {
			if depth--; depth == 0 {
				return path[:i]
			}
		}
	}
	return ""
}

// Reasons joins the row's conflicts and flags. For a row with several changes, it gives the first three.
func (r Row) Reasons() string {
	var all []string
	for _, c := range r.Changes {
		for _, reason := range append([]string{c.Conflict}, c.Flags...) {
			if reason == "" || slices.Contains(all, reason) {
				continue
			}
			if len(all) == 3 && len(r.Changes) > 1 {
				return strings.Join(all, "; ") + "; and more"
			}
			all = append(all, reason)
		}
	}
	return strings.Join(all, "; ")
}

// CountByStatus describes changes as in "3 added, 1 deleted, 1 repository".
func CountByStatus(changes []*session.Change) string {
	files, repositories, edited := map[session.Status]int{}, 0, 0
	for _, c := range changes {
		if c.IsRepository() {
			repositories++
		} else if files[c.Status]++; c.Edited {
			edited++
		}
	}
	var parts []string
	for _, s := range []session.Status{session.Added, session.Modified, session.Renamed, session.TypeChanged, session.Deleted} {
		if files[s] > 0 {
			parts = append(parts, text.Number(files[s])+" "+strings.Replace(string(s), "typechange", "changed in type", 1))
		}
		if s == session.Renamed && edited > 0 {
			parts[len(parts)-1] += " (" + text.Number(edited) + " edited)"
		}
	}
	if repositories > 0 {
		parts = append(parts, strings.Replace(text.Count(repositories, "repository"), "ys", "ies", 1))
	}
	return cmp.Or(strings.Join(parts, ", "), "no changes")
}
