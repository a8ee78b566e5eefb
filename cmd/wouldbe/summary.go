package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// summaryHeight is the most lines that a summary takes: a small screen, less the prompt.
const summaryHeight = 23

// printSummary writes a review in at most height lines, or all of it if height is 0.
func (con *console) printSummary(stream io.Writer, r *session.Review, height int) error {
	out, p := bufio.NewWriter(stream), con.palette(stream)
	state := r.Backend
	if r.From != "" {
		state += ", frozen from " + text.Quote(r.From)
	} else if r.Frozen {
		state += ", frozen"
	}
	if r.Running {
		state += ", running"
	}
	if r.Run.Attention(0) == session.AttentionWaiting {
		state += ", waiting"
	}
	fmt.Fprintf(out, "%s (%s): %s\n", p.paint(bold, r.Session), state, report.CountByStatus(r.Changes))
	otherLines := 2 // The line above, and the last line, which mentions --all.
	if r.Unsynced {
		fmt.Fprintln(out, p.paint(yellow, session.ErrUnsynced.Error()))
		otherLines++
	}
	columns := terminalWidth(stream)
	for _, line := range runLines(r.Run, p, cmp.Or(columns, 80), height) {
		fmt.Fprintln(out, line)
		otherLines++
	}
	if len(r.Pushes) > 0 {
		fmt.Fprintln(out, p.paint(yellow, "Held pushes"))
		lines := pushLines(r.Pushes, p, 3)
		if most := max(height/3, 1); height > 0 && len(lines) > most {
			lines = append(lines[:most], p.paint(faint, "... and more, which `wouldbe outbox` shows"))
		}
		fmt.Fprintln(out, "  "+strings.Join(lines, "\n  "))
		otherLines += 1 + len(lines)
	}
	summary := report.Summarise(r, height-otherLines)
	for _, section := range summary.Sections {
		style := sectionStyles[section.Kind]
		if section.Generated {
			style.heading, style.color = "Generated", faint
		}
		fmt.Fprintln(out, p.paint(style.color, style.heading))
		for _, row := range section.Rows {
			line := renderRow(row, p)
			if columns > 0 && height > 0 {
				line = cutMiddle(line, columns)
			}
			fmt.Fprintln(out, line)
		}
	}
	if summary.Shortened {
		fmt.Fprintln(out, p.paint(faint, "`wouldbe status --all` lists every change"))
	}
	return out.Flush()
}

// runLines says what a running session waits for, and which ports it has. They take at most a quarter of a height.
func runLines(run session.RunState, p palette, columns, height int) []string {
	if !run.Running {
		return nil
	}
	lines := packNotes(p.paintNotes(report.RunNotes(run)), columns)
	if most := height / 4; height > 0 && len(lines) > most {
		return append(lines[:most-1], p.paint(faint, "  ... and more, which `wouldbe list` shows"))
	}
	return lines
}

// cutMiddle shortens a line to twice the terminal's width, and keeps both of its ends.
func cutMiddle(line string, columns int) string {
	over := ansi.StringWidth(line) - 2*columns
	if over <= 0 {
		return line
	}
	return ansi.Truncate(line, columns/2, "") + ansi.TruncateLeft(line, columns/2+over+1, "…")
}

func statusLetter(s session.Status) string { return strings.ToUpper(string(s[:1])) }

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

// listedPath returns a change's path, with a trailing slash unless either version is a non-directory.
func listedPath(c *session.Change) string {
	dirOrAbsent := func(n tree.Node) bool { return n.IsDir() || !n.Exists() }
	if dirOrAbsent(c.Before()) && dirOrAbsent(c.After()) && c.Path != "/" {
		return c.Path + "/"
	}
	return c.Path
}

func renderRow(row report.Row, p palette) string {
	if row.IsDetail() {
		return "      " + text.Escape(row.Detail)
	}
	status, name, note := describeChange(row.Changes[0], p)
	if row.Folded && len(row.Changes) > 1 {
		status, name, note = describeFold(row, p)
	}
	line := "  " + status + " " + name
	if note != "" {
		line += "  " + p.paint(faint, note)
	}
	if reasons := row.Reasons(); reasons != "" {
		// Reasons take the colour of the conflicts' heading in that section, and of the flags' elsewhere.
		style := sectionStyles[min(row.Changes[0].Section, session.SectionFlagged)]
		line += "  " + p.paint(style.color, text.Escape(reasons))
	}
	return line
}

// describeChange returns the columns of a row that has one change.
func describeChange(c *session.Change, p palette) (status, name, note string) {
	status, name = p.paint(statusColor(c.Status), statusLetter(c.Status)), text.Quote(listedPath(c))
	if c.OldPath != "" {
		name = text.Quote(c.OldPath) + " -> " + name
	}
	if before, after := c.Before(), c.After(); before.Kind == after.Kind && before.Perm != after.Perm {
		note = fmt.Sprintf("mode %o -> %o", before.Perm, after.Perm)
	} else if c.Edited {
		note = "edited"
	}
	return status, name, cmp.Or(note, report.CountPackages(c))
}

// describeFold returns the columns of a row that has several changes.
func describeFold(row report.Row, p palette) (status, name, note string) {
	first := row.Changes[0]
	status, name = p.paint(statusColor(first.Status), statusLetter(first.Status)), text.Quote(row.Dir+"/")
	var size int64
	for _, c := range row.Changes {
		size += cmp.Or(c.After().Size, c.Before().Size)
		if c.Status != first.Status {
			status = p.paint(yellow, "*")
		}
	}
	if row.Dir == "" {
		status, name = " ", "... and the rest:"
	} else if row.MovedFrom != "" {
		name = text.Quote(row.MovedFrom+"/") + " -> " + name
	}
	return status, name, report.CountByStatus(row.Changes) + ", " + text.Size(size)
}
