package tui

import (
	"context"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/excerpt"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// maxQuotedFiles is how many files of one discard the feedback names, since it goes into an agent's prompt.
const maxQuotedFiles = 20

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
			b.WriteString(excerpt.Hunks(doc.file.Hunks(2)))
		}
	}
	if files > maxQuotedFiles {
		b.WriteString("\nI rejected " + text.Count(files-maxQuotedFiles, "more change") + ".\n")
	}
	return b.String()
}
