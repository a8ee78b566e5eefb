package tui

import (
	"context"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// The tally's first batch fills the screen soon, and later ones are larger, so that few frames are drawn for them.
const firstTallyBatch, largestTallyBatch = 64, 8192

// A lineCount counts the lines that changes add and delete.
type lineCount struct{ added, deleted int }

// A fileTally is what has been found in the content of one change.
type fileTally struct {
	lineCount
	// packages sums up a manifest or a lockfile, or is "".
	packages string
	known    bool
}

// A tally counts the lines of a listing's changes in the background, after the first frame. It leaves out noise, and
// files that have only moved.
type tally struct {
	list *listing
	// files has an element for each change of list.
	files []fileTally
	// order is the outline's. running[i] sums the first i changes of order, and next is the first that is yet to be read.
	order   []int
	running []lineCount
	next    int
	batch   int
	reading bool
}

// follow turns to an outline of a listing. It keeps what it knows of the changes that are as they were.
func (t *tally) follow(list *listing, o *outline) {
	if list != t.list {
		earlier, files := t.list, t.files
		t.list, t.files = list, make([]fileTally, len(list.Changes))
		for i, found := range files {
			t.keep(&earlier.Changes[i], found)
		}
	}
	t.order, t.next, t.batch = o.order, 0, firstTallyBatch
	t.sum()
}

// keep notes what was found in a change, if that is still listed as it was.
func (t *tally) keep(c *Change, found fileTally) {
	if i, listed := t.list.byPath[c.Path]; listed && t.list.Changes[i].Fingerprint == c.Fingerprint {
		t.files[i] = found
	}
}

func (t *tally) sum() {
	var total lineCount
	t.running = append(t.running[:0], total)
	for _, i := range t.order {
		total = lineCount{total.added + t.files[i].added, total.deleted + t.files[i].deleted}
		t.running = append(t.running, total)
	}
}

// of returns the lines counted so far at and below a node.
func (t *tally) of(n *node) lineCount {
	before, after := t.running[n.from], t.running[n.to]
	return lineCount{after.added - before.added, after.deleted - before.deleted}
}

func (t *tally) total() lineCount { return t.of(&node{to: len(t.order)}) }

// readNextBatch starts on the next batch, unless one is being read.
func (t *tally) readNextBatch(a *app, reader Reader) {
	if t.reading {
		return
	}
	var batch []int
	for ; t.next < len(t.order) && len(batch) < t.batch; t.next++ {
		i := t.order[t.next]
		c := &t.list.Changes[i]
		// A large lockfile must not hold up the counts of the source.
		if len(batch) > 0 && c.Generated != t.list.Changes[batch[0]].Generated {
			break
		}
		if !t.files[i].known && c.hasLinesToCount() {
			batch = append(batch, i)
		}
	}
	if len(batch) == 0 {
		return
	}
	t.reading, t.batch = true, min(2*t.batch, largestTallyBatch)
	list := t.list
	a.spawn(func() callback {
		found := make([]fileTally, len(batch))
		for k, i := range batch {
			found[k] = tallyOf(a.ctx, reader, &list.Changes[i])
		}
		return func() {
			t.reading = false
			for k, i := range batch {
				t.keep(&list.Changes[i], found[k])
			}
			t.sum()
		}
	})
}

func (c *Change) hasLinesToCount() bool {
	return c.hasContent() && (c.needsReading() || headingOf(c) == underGenerated)
}

// tallyOf leaves a file unknown if it cannot be read, as when it has just changed. The next listing tries it again.
func tallyOf(ctx context.Context, reader Reader, c *Change) fileTally {
	if ctx.Err() != nil {
		return fileTally{}
	}
	content, err := reader.Content(ctx, *c)
	added, deleted := diff.Compare(content.Before, content.After).Stat()
	return fileTally{lineCount{added, deleted}, c.packageChanges(content).Counts(), err == nil}
}

// phrases returns text such as " +12" and " -3", without a count that is zero.
func (n lineCount) phrases() (phrases []phrase) {
	if n.added > 0 {
		phrases = append(phrases, phrase{good, " +" + text.Number(n.added)})
	}
	if n.deleted > 0 {
		phrases = append(phrases, phrase{danger, " -" + text.Number(n.deleted)})
	}
	return phrases
}
