// Package excerpt quotes a little of a diff, for an agent's prompt.
package excerpt

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// An excerpt has at most this many lines, of this many bytes. It counts the lines that it leaves out.
const (
	maxLines = 60
	maxWidth = 400
)

// Hunks writes hunks as a patch has them, safe for a terminal.
func Hunks(hunks []diff.Hunk) string {
	var b strings.Builder
	lines := 0
	for _, h := range hunks {
		if lines < maxLines {
			b.WriteString(h.Header() + "\n")
		}
		for line := range h.Lines() {
			if lines++; lines <= maxLines {
				b.WriteString(string(rune(line.Kind)) + Line(line.Text) + "\n")
			}
		}
	}
	if lines > maxLines {
		b.WriteString("… and " + text.Count(lines-maxLines, "more line") + "\n")
	}
	return b.String()
}

// Line returns one line of a file without its ending, shortened and safe for a terminal.
func Line(line []byte) string {
	line = bytes.TrimRight(line, "\r\n")
	if len(line) <= maxWidth {
		return text.EscapeLines(string(line))
	}
	end := maxWidth
	for end > maxWidth-utf8.UTFMax && !utf8.RuneStart(line[end]) {
		end--
	}
	return text.EscapeLines(string(line[:end])) + "…"
}
