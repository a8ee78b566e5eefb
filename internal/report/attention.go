package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// A Note is one thing to know about a session besides its counts. Its text is escaped, and is a single line.
type Note struct {
	Kind NoteKind
	Text string
}

// A NoteKind says how much a note matters.
type NoteKind uint8

// The kinds of note: what waits for the user, what has gone wrong, what calls for care, and what is only of use.
const (
	NoteWaiting NoteKind = iota
	NoteFailure
	NoteCare
	NoteInfo
)

// RunNotes says what a run waits for, how it failed, and which ports it has published.
func RunNotes(run session.RunState) (notes []Note) {
	for _, q := range run.Questions {
		notes = append(notes, Note{NoteWaiting, text.Escape(q.Text)})
	}
	if run.Waiting != "" {
		notes = append(notes, Note{NoteWaiting, text.Escape(strings.Join(strings.Fields(run.Waiting), " "))})
	}
	switch {
	case run.Killed:
		notes = append(notes, Note{NoteFailure, "its run was killed"})
	case run.Stopped:
		notes = append(notes, Note{NoteInfo, "you stopped it"})
	case run.Status != 0:
		notes = append(notes, Note{NoteFailure, fmt.Sprintf("exit status %d", run.Status)})
	}
	for _, port := range run.Ports {
		notes = append(notes, Note{NoteInfo, fmt.Sprintf("port %d at 127.0.0.1:%d", port.Session, port.Host)})
	}
	return notes
}

// Notes is RunNotes, with the session's conflicts, flags and clashes before the ports.
func Notes(info session.Info) []Note {
	var counts []Note
	if info.Conflicts > 0 {
		counts = append(counts, Note{NoteFailure, text.Count(info.Conflicts, "conflict")})
	}
	if info.Flagged > 0 {
		counts = append(counts, Note{NoteCare, fmt.Sprintf("%d flagged", info.Flagged)})
	}
	if info.Pushes > 0 {
		counts = append(counts, Note{NoteCare, fmt.Sprintf("%d in its outbox", info.Pushes)})
	}
	counts = append(counts, clashNotes(info.Clashes)...)
	notes := RunNotes(info.Run)
	return slices.Insert(notes, len(notes)-len(info.Run.Ports), counts...)
}

// clashNotes has a note for each clash or, if there are many, as after a race, one for them all.
func clashNotes(clashes []session.Clash) (notes []Note) {
	const most = 3
	if len(clashes) > most {
		return []Note{{NoteCare, fmt.Sprintf("clashes with %s, %s and %d other sessions", clashes[0].Session, clashes[1].Session, len(clashes)-2)}}
	}
	for _, clash := range clashes {
		where := text.Quote(clash.Paths[0])
		if more := len(clash.Paths) - 1; more > 0 {
			where += fmt.Sprintf(" and %d more", more)
		}
		notes = append(notes, Note{NoteCare, fmt.Sprintf("clashes with %s in %s", clash.Session, where)})
	}
	return notes
}

// Lines writes counts of lines as "+12/-3", with ">" in front if they are partial.
func Lines(lines session.Lines) string {
	counts := fmt.Sprintf("+%d/-%d", lines.Added, lines.Deleted)
	if lines.Partial {
		return ">" + counts
	}
	return counts
}

// Headline says in one escaped line why a session wants its user, for a notification.
func Headline(info session.Info) string {
	verb := map[session.Attention]string{
		session.AttentionWorking: "is working", session.AttentionWaiting: "is waiting", session.AttentionDone: "is done",
		session.AttentionFailed: "failed", session.AttentionConflict: "cannot land",
	}[info.Attention]
	line := text.Escape(fmt.Sprintf("%s in %s %s", info.Name, filepath.Base(info.Workspace), verb))
	if notes := Notes(info); len(notes) > 0 && notes[0].Kind <= NoteFailure {
		return line + ": " + notes[0].Text
	}
	if info.Changes > 0 {
		return line + ": " + text.Count(info.Changes, "change")
	}
	return line
}
