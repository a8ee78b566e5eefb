package main

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

const sessionsHeader = "NAME STATE AGE CHANGES SIZE LINES ATTENTION COMMAND"

// These are the places of some columns in sessionsHeader.
const ageColumn, sizeColumn, attentionColumn, commandColumn = 2, 4, 6, 7

func sessionCells(info session.Info) []string {
	state := report.SessionState(info)
	if info.Frozen {
		state += ",frozen"
	}
	if info.Err != nil {
		return []string{info.Name, state, "-", "-", "-", "-", string(info.Attention), "-"}
	}
	return []string{
		info.Name, state, age(info.Created), strconv.Itoa(info.Changes), text.Size(info.Size), report.Lines(info.Lines),
		string(info.Attention), text.Command(info.Command),
	}
}

// printSessionRows prints exactly one line for each session, for a program to read.
func printSessionRows(w io.Writer, infos []session.Info, all bool) error {
	header := sessionsHeader
	if all {
		header = "WORKSPACE " + header
	}
	var rows [][]string
	for _, info := range infos {
		cells := sessionCells(info)
		if all {
			cells = slices.Insert(cells, 0, info.Workspace)
		}
		if notes := report.Notes(info); len(notes) > 0 {
			cells = append(cells, "("+strings.Join(palette(false).paintNotes(notes), "; ")+")")
		}
		rows = append(rows, cells)
	}
	return printTable(w, header, rows)
}

// printSessionsToFit prints the sessions for a person, within a terminal's width. Notes go below their session, and
// workspaces above theirs.
func (con *console) printSessionsToFit(infos []session.Info, all bool, columns int) error {
	rows := [][]string{strings.Fields(sessionsHeader)}
	for _, info := range infos {
		rows = append(rows, sessionCells(info))
	}
	out, p, widths := bufio.NewWriter(con.stdout), con.palette(con.stdout), fitColumns(rows, columns)
	printRow := func(cells []string, attention color) {
		var line strings.Builder
		for i, cell := range cells[:commandColumn] {
			if widths[i] == 0 {
				continue
			}
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
			if i == attentionColumn && attention != "" {
				cell = p.paint(attention, cell)
			}
			line.WriteString(cell + padding)
		}
		fmt.Fprintln(out, line.String()+ansi.Truncate(text.Escape(cells[commandColumn]), widths[commandColumn], "…"))
	}
	printRow(rows[0], "")
	for i, info := range infos {
		if all && (i == 0 || infos[i-1].Workspace != info.Workspace) {
			fmt.Fprintln(out, p.paint(bold, text.Escape(info.Workspace)))
		}
		printRow(rows[i+1], attentionColor(info.Attention))
		for _, line := range packNotes(p.paintNotes(report.Notes(info)), columns) {
			fmt.Fprintln(out, line)
		}
	}
	return out.Flush()
}

// fitColumns returns each column's width, or 0 for one that gives way so that some of the command can be seen.
func fitColumns(rows [][]string, columns int) []int {
	const leastForCommand = 12
	widths := make([]int, commandColumn+1)
	room := columns
	for i := range commandColumn {
		for _, cells := range rows {
			widths[i] = max(widths[i], ansi.StringWidth(cells[i]))
		}
		room -= widths[i] + 2
	}
	for _, i := range []int{sizeColumn, ageColumn} {
		if room < leastForCommand {
			room, widths[i] = room+widths[i]+2, 0
		}
	}
	widths[commandColumn] = max(room, len("COMMAND"))
	return widths
}

// packNotes puts notes on as few indented lines as fit. It never cuts one, since that could hide what is asked.
func packNotes(notes []string, columns int) (lines []string) {
	for _, note := range notes {
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+"; "+note) <= columns {
			lines[last] += "; " + note
		} else {
			lines = append(lines, "  "+note)
		}
	}
	return lines
}

func (p palette) paintNotes(notes []report.Note) []string {
	colors := [...]color{report.NoteWaiting: yellow, report.NoteFailure: red, report.NoteCare: magenta, report.NoteInfo: cyan}
	painted := make([]string, len(notes))
	for i, note := range notes {
		painted[i] = p.paint(colors[note.Kind], note.Text)
	}
	return painted
}

func attentionColor(attention session.Attention) color {
	switch attention {
	case session.AttentionWorking:
		return cyan
	case session.AttentionWaiting:
		return yellow
	case session.AttentionDone:
		return green
	}
	return red
}
