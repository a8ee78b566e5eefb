package tui

import (
	"bytes"
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// maxLines is the most lines, on both sides together, that the screen shows as a diff.
const maxLines = 2_000_000

// A document is one change with its content. It never changes once loaded.
type document struct {
	change Change
	// about is the text above the diff, such as a change of mode or the reason for a conflict.
	about []phrase
	// file is nil if there are no lines to show.
	file      *diff.File
	all       diff.Selection
	merged    *diff.Merged // for a conflict that can be resolved by region
	content   Content
	sides     [2][][]byte // the lines before and after
	highlight highlighter
	// crlf means that every line ends in CRLF, which is then not worth showing.
	crlf   bool
	failed bool
}

func loadDocument(ctx context.Context, reader Reader, c Change) (*document, error) {
	d := &document{change: c, about: describe(&c), highlight: newHighlighter(c.Path)}
	if !c.hasContent() {
		return d, nil
	}
	var err error
	if d.content, err = reader.Content(ctx, c); err == nil {
		err = ctx.Err()
	}
	if err != nil {
		d.failed, d.about = true, append(d.about, phrase{danger, err.Error()})
		if next := hint.Of(err); next != "" {
			d.about = append(d.about, phrase{dim, "hint: " + next})
		}
		return d, err
	}
	before, after := d.content.Before, d.content.After
	count := func(s string) int { return bytes.Count(before, []byte(s)) + bytes.Count(after, []byte(s)) }
	lines := count("\n")
	switch {
	case d.content.Binary && max(c.Before.Size, c.After.Size) > diff.MaxText:
		d.about = append(d.about, phrase{plain, "Too large to show: " + sizes(&c)})
	case d.content.Binary:
		d.about = append(d.about, phrase{plain, "Binary file: " + sizes(&c)})
	case lines > maxLines:
		d.about = append(d.about, phrase{plain, "Too many lines to show: " + sizes(&c)})
	default:
		d.crlf = lines > 0 && lines == count("\r\n")
		d.compare()
		d.about = append(d.about, describePackages(c.packageChanges(d.content))...)
	}
	return d, nil
}

func (d *document) compare() {
	before, after := d.content.Before, d.content.After
	d.file = diff.Compare(before, after)
	d.sides = [2][][]byte{slices.Collect(bytes.Lines(before)), slices.Collect(bytes.Lines(after))}
	for _, h := range d.file.Hunks(0) {
		d.all.Add(h)
	}
	if d.content.Mergeable {
		if m := diff.Merge(d.content.Base, before, after); !m.Clean() {
			d.merged = m
		}
	}
	switch c := &d.change; {
	case d.all.Len() > 0:
	case c.Status == Modified && !c.changesMode():
		d.about = append(d.about, phrase{dim, "The content is the same: only attributes changed."})
	case len(before) == 0:
		d.about = append(d.about, phrase{dim, "Empty file."})
	default:
		d.about = append(d.about, phrase{dim, "The content is the same."})
	}
}

// hasTwoSides reports whether the document is a diff with lines both before and after.
func (d *document) hasTwoSides() bool {
	return d.merged == nil && len(d.sides[0]) > 0 && len(d.sides[1]) > 0
}

// wholeOnly says why the change cannot be picked in part, or "" if it can.
func (d *document) wholeOnly() string {
	switch c := &d.change; {
	case c.Conflict != "":
		return "A conflict is picked whole. Resolve it to pick hunks."
	case c.Status == TypeChanged:
		return "A change of type is picked whole."
	case d.file == nil || d.all.Len() == 0:
		return "This change has no lines, so it is picked whole."
	}
	return ""
}
