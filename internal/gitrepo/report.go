package gitrepo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A report collects the lines of a Change that people read. The fields of Change describe them.
type report struct {
	summary, flags, notes, takenBack, broughtBack, dropped []string
	// lostBySwitch is a commit of the user's that the files which land would revert, or "".
	lostBySwitch oid
	// The rest become the Change's Stale, Destination, Diverged, CommitsClash and Settled.
	stale             []string
	destination       string
	diverged, clashes bool
	settled           map[string]tree.Node
}

func (r *report) summarize(format string, args ...any) { appendLine(&r.summary, format, args) }

func (r *report) flag(format string, args ...any) { appendLine(&r.flags, format, args) }

func (r *report) note(format string, args ...any) { appendLine(&r.notes, format, args) }

// noteOnce is note for something that several branches may give rise to.
func (r *report) noteOnce(line string) {
	if line = text.Escape(line); !slices.Contains(r.notes, line) {
		r.notes = append(r.notes, line)
	}
}

// addTakenBack records a file in which the session's commits take back lines that the user committed.
func (r *report) addTakenBack(path string) {
	if !slices.Contains(r.takenBack, path) {
		r.takenBack = append(r.takenBack, path)
	}
}

// addBroughtBack records files in which the session's commits or its index have an edit that the user has since thrown away.
func (r *report) addBroughtBack(paths ...string) {
	r.broughtBack = slices.Compact(slices.Sorted(slices.Values(append(r.broughtBack, paths...))))
}

// addDropped records a commit, tag, stash or staged version that the user made during the session, and that would be lost.
func (r *report) addDropped(what string) { r.dropped = append(r.dropped, what) }

// takeBacks returns the flags that say which of the user's work is taken back.
func (r *report) takeBacks() (flags []string) {
	if len(r.takenBack) > 0 {
		appendLine(&flags, "takes back lines that you committed, in %s", []any{joinNames(r.takenBack)})
	}
	if len(r.broughtBack) > 0 {
		appendLine(&flags, "takes back what you threw away: its commits or its index still have your earlier version of %s", []any{joinNames(r.broughtBack)})
	}
	if r.lostBySwitch != "" {
		appendLine(&flags, "takes back your commit %s in your files, which become those of the session's branch", []any{r.lostBySwitch.short()})
	}
	if len(r.dropped) > 0 {
		appendLine(&flags, "takes back what you made while the session existed: %s", []any{joinNames(r.dropped)})
	}
	return flags
}

// isEmpty reports whether there is nothing to show. Notes do not count.
func (r *report) isEmpty() bool { return len(r.summary) == 0 && len(r.flags) == 0 }

func appendLine(lines *[]string, format string, args []any) {
	*lines = append(*lines, text.Escape(fmt.Sprintf(format, args...)))
}

func count(n int, noun string) string { return text.Count(n, noun) }

// joinNames lists names for a message. Of a long list it gives the first few and counts the rest.
func joinNames(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + count(len(names)-most, "other")
}
