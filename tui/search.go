package tui

import (
	"context"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A search looks for the user's query in the paths of the list or, while the pane has the focus,
// in the text of the diffs.
type search struct {
	app    *app
	lister *lister
	files  *fileList
	pane   *pane

	query query
	// jump is the direction of a search that has led to a file that is still loading, or 0.
	jump int
}

func (s *search) commands() []command {
	const why = "Search with / first."
	label := "Search paths"
	if s.pane.focused {
		label = "Search the diffs"
	}
	return []command{
		bind("/", strings.ToLower(label), func() {
			s.app.openInput(label, "", func(typed string) {
				s.query = query(typed)
				if typed != "" {
					s.next(1)
				}
			})
		}),
		bind("n", "next, previous match", func() { s.next(1) }).helpKeys("n N").blockedIf(s.query == "", why),
		bind("N", "", func() { s.next(-1) }).blockedIf(s.query == "", why),
	}
}

// next moves to the nearest match in a direction.
func (s *search) next(direction int) {
	if !s.pane.focused {
		if !s.files.search(s.query, direction) {
			s.app.say(warn, "No match for "+string(s.query))
		}
		return
	}
	if !s.pane.search(s.query, s.pane.cursor+direction, direction) {
		s.nextInOtherDiffs(direction)
	}
}

// nextInOtherDiffs goes to the next file whose diff matches, and comes round to this one. Noise is
// read only if nothing else matches, or from within it.
func (s *search) nextInOtherDiffs(direction int) {
	o, here, q, lines := s.files.outline, s.files.current(), s.query, s.pane.want.context
	found := ""
	s.app.start("Searching", func(ctx context.Context, progress Progress) error {
		var first, noise []*Change
		for position := range around(here.from, len(o.order), direction) {
			if c := o.at(position); c.Fold != "" && !here.noise {
				noise = append(noise, c)
			} else {
				first = append(first, c)
			}
		}
		for i, c := range append(first, noise...) {
			if progress(i, len(o.order)); ctx.Err() != nil {
				break
			} else if diffMatches(ctx, s.lister.reader, c, q, lines) {
				found = c.Path
				break
			}
		}
		return ctx.Err()
	}, func(err error) {
		switch i, listed := s.lister.list.byPath[found]; {
		case err != nil:
			s.app.fail(err)
		case !listed || s.files.leaf[i] < 0:
			s.app.say(warn, "No match for "+string(q))
		default:
			s.files.moveTo(s.files.reveal(s.files.leaf[i]))
			s.jump = direction
		}
	})
}

// diffMatches is false for a file that cannot be read, as when it has just changed.
func diffMatches(ctx context.Context, reader Reader, c *Change, q query, context int) bool {
	if !c.hasContent() {
		return false
	}
	content, err := reader.Content(ctx, *c)
	if err != nil || indexOf(q, content.Before) < 0 && indexOf(q, content.After) < 0 {
		return false
	}
	for _, h := range diff.Compare(content.Before, content.After).Hunks(context) {
		for line := range h.Lines() {
			if indexOf(q, line.Text) >= 0 {
				return true
			}
		}
	}
	return false
}

// finishJump puts the cursor on the first or last match of the file that a search led to, once it shows.
func (s *search) finishJump() {
	p := s.pane
	if s.jump == 0 || p.layout == nil || p.shown != p.requested {
		return
	}
	from := 0
	if s.jump < 0 {
		from = len(p.layout.rows) - 1
	}
	p.search(s.query, from, s.jump)
	s.jump = 0
}
