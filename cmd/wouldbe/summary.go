package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// summaryRows is the height that a summary folds itself into: a small screen, less the prompt.
const summaryRows = 23

// A row is one change, or several that are folded under a directory.
type row struct {
	changes []*session.Change
	// dir is set for a fold: "" stands for whatever did not fit.
	dir    string
	folded bool
	// detail is a line of a repository's summary, below the row before.
	detail string
}

func heading(s session.Section) (string, color) {
	return [...]string{"Conflicts", "Look twice", "Deleted", "Changed", "Repository", "Outside the workspace", "Caches and temporary files"}[s],
		[...]color{red, yellow, red, bold, bold, magenta, faint}[s]
}

// printSummary writes a review in at most height lines, or all of it if that is 0. Every change is
// on a line of its own or counted in a fold.
func (a *app) printSummary(stream io.Writer, r *session.Review, height int) error {
	out, p := bufio.NewWriter(stream), a.palette(stream)
	state := r.Backend
	if r.Running {
		state += ", running"
	}
	fmt.Fprintf(out, "%s (%s): %s\n", p.paint(bold, r.Session), state, tally(r.Changes))
	if r.Unsynced {
		fmt.Fprintln(out, p.paint(yellow, session.ErrUnsynced.Error()))
		height--
	}
	var sections [][]row
	for ranked := r.Ranked(); len(ranked) > 0; {
		n := slices.IndexFunc(ranked, func(c *session.Change) bool { return c.Section != ranked[0].Section })
		if n < 0 {
			n = len(ranked)
		}
		sections, ranked = append(sections, rowsOf(ranked[:n], height > 0)), ranked[n:]
	}
	shortened := height > 0 && fit(sections, height-2-len(sections))
	columns := width(stream)
	for _, rows := range sections {
		title, c := heading(rows[0].changes[0].Section)
		fmt.Fprintln(out, p.paint(c, title))
		for _, row := range rows {
			line := row.render(p)
			if columns > 0 && height > 0 {
				line = shorten(line, columns)
			}
			fmt.Fprintln(out, line)
		}
	}
	if shortened {
		fmt.Fprintln(out, p.paint(faint, "`wouldbe status --all` lists every change"))
	}
	return out.Flush()
}

// shorten keeps both ends of a line that is a good deal wider than the terminal.
func shorten(line string, columns int) string {
	over := ansi.StringWidth(line) - 2*columns
	if over <= 0 {
		return line
	}
	return ansi.Truncate(line, columns/2, "") + ansi.TruncateLeft(line, columns/2+over+1, "…")
}

// tally counts changes by status, as "3 added, 1 deleted".
func tally(changes []*session.Change) string {
	counts := map[session.Status]int{}
	for _, c := range changes {
		if c.IsRepository() {
			counts[""]++
		} else {
			counts[c.Status]++
		}
	}
	var parts []string
	for _, s := range []session.Status{session.Added, session.Modified, session.Renamed, session.TypeChanged, session.Deleted} {
		if counts[s] > 0 {
			number, _, _ := strings.Cut(text.Count(counts[s], ""), " ")
			parts = append(parts, number+" "+strings.Replace(string(s), "typechange", "changed in type", 1))
		}
	}
	if n := counts[""]; n > 0 {
		parts = append(parts, strings.Replace(text.Count(n, "repository"), "ys", "ies", 1))
	}
	return cmp.Or(strings.Join(parts, ", "), "no changes")
}

// rowsOf gives each change a row. With fold, noise and moved directories get one in all.
func rowsOf(changes []*session.Change, fold bool) (rows []row) {
	at := map[string]int{}
	for _, c := range changes {
		dir := cmp.Or(c.Fold, c.MovedTo)
		if !fold || dir == "" || c.Section <= session.SectionFlagged && c.MovedTo == "" {
			rows = append(rows, row{changes: []*session.Change{c}})
			for _, line := range c.Summary() {
				rows = append(rows, row{detail: line})
			}
		} else if i, ok := at[dir]; ok {
			rows[i].changes = append(rows[i].changes, c)
		} else {
			at[dir], rows = len(rows), append(rows, row{changes: []*session.Change{c}, dir: dir, folded: true})
		}
	}
	return rows
}

// fit shares out lines among the sections, the first ones first, and folds each into its share.
func fit(sections [][]row, lines int) (shortened bool) {
	shares := make([]int, len(sections))
	for gave := true; gave && lines > 0; {
		gave = false
		for i, rows := range sections {
			if shares[i] < len(rows) && lines > 0 {
				shares[i], lines, gave = shares[i]+1, lines-1, true
			}
		}
	}
	for i, rows := range sections {
		if len(rows) > shares[i] {
			sections[i], shortened = squeeze(rows, max(shares[i], 1)), true
		}
	}
	return shortened
}

// squeeze folds the deepest and fullest directories until the rows fit, and then the last rows.
func squeeze(rows []row, lines int) []row {
	for i := len(rows) - 1; i >= 0 && len(rows) > lines; i-- {
		if rows[i].changes == nil {
			if i+1 < len(rows) && rows[i+1].changes == nil {
				rows = slices.Delete(rows, i+1, i+2)
			}
			rows[i].detail = "..."
		}
	}
	if len(rows) > lines {
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.changes == nil })
	}
	for depth := 12; depth > 0 && len(rows) > lines; depth-- {
		rows = foldAt(rows, depth, len(rows)-lines)
	}
	if len(rows) <= lines {
		return rows
	}
	// Folds stay, since each stands for many.
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(min(len(b.changes), 2), min(len(a.changes), 2)) })
	rest := row{folded: true}
	for _, r := range rows[lines-1:] {
		rest.changes = append(rest.changes, r.changes...)
	}
	return append(rows[:lines-1], rest)
}

// foldAt folds directories of that depth, the fullest first, until it has saved enough rows.
func foldAt(rows []row, depth, save int) (folded []row) {
	dirs, counts := make([]string, len(rows)), map[string]int{}
	for i, r := range rows {
		path := r.changes[0].Path
		if r.folded {
			path = r.dir + "/"
		}
		if dirs[i] = dirAt(path, depth); dirs[i] != "" {
			counts[dirs[i]]++
		}
	}
	at := map[string]int{}
	for _, dir := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }) {
		if save > 0 && counts[dir] > 1 {
			at[dir], save = -1, save-counts[dir]+1
		}
	}
	if len(at) == 0 {
		return rows
	}
	for i, r := range rows {
		switch j, ok := at[dirs[i]]; {
		case !ok:
			folded = append(folded, r)
		case j < 0:
			at[dirs[i]], folded = len(folded), append(folded, row{changes: slices.Clone(r.changes), dir: dirs[i], folded: true})
		default:
			folded[j].changes = append(folded[j].changes, r.changes...)
		}
	}
	return folded
}

// dirAt returns the first depth names of a path that has more, or "".
func dirAt(path string, depth int) string {
	for i := 1; i < len(path); i++ {
		if path[i] == '/' {
			if depth--; depth == 0 {
				return path[:i]
			}
		}
	}
	return ""
}

func letter(s session.Status) string { return strings.ToUpper(string(s[:1])) }

func statusColor(s session.Status) color {
	switch s {
	case session.Added:
		return green
	case session.Deleted:
		return red
	case session.Renamed:
		return cyan
	}
	return yellow
}

// listedPath is a change's path, with a trailing slash for a directory that has its own line.
func listedPath(c *session.Change) string {
	if before, after := c.Before(), c.After(); (before.IsDir() || !before.Exists()) && (after.IsDir() || !after.Exists()) && c.Path != "/" {
		return c.Path + "/"
	}
	return c.Path
}

func (r row) render(p palette) string {
	if r.changes == nil {
		return "      " + text.Escape(r.detail)
	}
	c := r.changes[0]
	mark, name := p.paint(statusColor(c.Status), letter(c.Status)), text.Quote(listedPath(c))
	if c.OldPath != "" {
		name = text.Quote(c.OldPath) + " -> " + name
	}
	var notes []string
	if before, after := c.Before(), c.After(); before.Kind == after.Kind && before.Perm != after.Perm {
		notes = append(notes, fmt.Sprintf("mode %o -> %o", before.Perm, after.Perm))
	}
	if r.folded && len(r.changes) > 1 {
		var size int64
		for _, each := range r.changes {
			if size += cmp.Or(each.After().Size, each.Before().Size); each.Status != c.Status {
				mark = p.paint(yellow, "*")
			}
		}
		switch name, notes = text.Quote(r.dir+"/"), []string{tally(r.changes) + ", " + text.Size(size)}; r.dir {
		case "":
			mark, name = " ", "... and the rest:"
		case c.MovedTo:
			name = text.Quote(c.MovedFrom+"/") + " -> " + name
		}
	}
	line := "  " + mark + " " + name
	if len(notes) > 0 {
		line += "  " + p.paint(faint, strings.Join(notes, "; "))
	}
	if reasons := r.reasons(); reasons != "" {
		_, c := heading(min(c.Section, session.SectionFlagged))
		line += "  " + p.paint(c, text.Escape(reasons))
	}
	return line
}

// reasons joins the row's conflicts and flags, the first few of them.
func (r row) reasons() string {
	var all []string
	for _, c := range r.changes {
		for _, reason := range append([]string{c.Conflict}, c.Flags...) {
			if reason == "" || slices.Contains(all, reason) {
				continue
			}
			if len(all) == 3 && len(r.changes) > 1 {
				return strings.Join(all, "; ") + "; and more"
			}
			all = append(all, reason)
		}
	}
	return strings.Join(all, "; ")
}
