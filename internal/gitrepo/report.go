package gitrepo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A report collects the lines of an Entry that people read. The fields of Entry describe them.
type report struct {
	summary, flags, notes, takenBack []string
}

func (r *report) summarize(format string, args ...any) { appendLine(&r.summary, format, args) }

func (r *report) flag(format string, args ...any) { appendLine(&r.flags, format, args) }

func (r *report) note(format string, args ...any) { appendLine(&r.notes, format, args) }

// addTakenBack records a file in which the session's commits take back lines that the user committed.
func (r *report) addTakenBack(path string) {
	if !slices.Contains(r.takenBack, path) {
		r.takenBack = append(r.takenBack, path)
	}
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
