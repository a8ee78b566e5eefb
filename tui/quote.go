package tui

import (
	"bytes"
	"context"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// Feedback goes into an agent's prompt, so it quotes only this much, and counts what it leaves out.
const (
	maxQuotedFiles = 20
	maxQuotedLines = 60
	maxQuotedWidth = 400
)

// quote writes hunks as a patch has them, safe for a terminal.
func quote(hunks []diff.Hunk) string {
	var b strings.Builder
	lines := 0
	for _, h := range hunks {
		if lines < maxQuotedLines {
			b.WriteString(h.Header() + "\n")
		}
		for line := range h.Lines() {
			if lines++; lines > maxQuotedLines {
				continue
			}
			body := bytes.TrimRight(line.Text, "\r\n")
			n := fit(body, maxQuotedWidth)
			if b.WriteString(string(rune(line.Kind)) + text.EscapeLines(string(body[:n]))); n < len(body) {
				b.WriteString("…")
			}
			b.WriteByte('\n')
		}
	}
	if lines > maxQuotedLines {
		b.WriteString("… and " + text.Count(lines-maxQuotedLines, "more line") + "\n")
	}
	return b.String()
}

// describeRejected quotes what is about to be discarded. It leaves out ignored, cached and
// temporary files, which are of no interest to the agent.
func describeRejected(ctx context.Context, reader Reader, picked []pickedChange) string {
	var b strings.Builder
	files := 0
	for _, c := range picked {
		if c.change.isNoise() {
			continue
		}
		if files++; files > maxQuotedFiles {
			continue
		}
		what := map[Status]string{Added: "the new file ", Deleted: "the deletion of ", Renamed: "the rename to "}[c.change.Status]
		if c.lines != nil {
			what = "these lines of "
		} else if what == "" {
			what = "the change to "
		}
		b.WriteString("\nI rejected " + what + text.Escape(c.change.Path) + "\n")
		if c.lines == nil && c.change.Status != Modified {
			continue
		}
		// If the content cannot be read, the feedback only names the file, and the discard goes ahead.
		if doc, err := loadDocument(ctx, reader, *c.change); err == nil && doc.file != nil {
			if c.lines != nil {
				doc.file = diff.Compare(doc.content.Before, doc.file.Apply(*c.lines))
			}
			b.WriteString(quote(doc.file.Hunks(2)))
		}
	}
	if files > maxQuotedFiles {
		b.WriteString("\nI rejected " + text.Count(files-maxQuotedFiles, "more change") + ".\n")
	}
	return b.String()
}
