package question

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

const (
	// lookEvery is how often a waiting question looks for its answer.
	lookEvery = 40 * time.Millisecond
	// maxWaiting, maxLine and maxDetails bound what a session can put before the user.
	maxWaiting, maxLine, maxDetails = 100, 4000, 200
	idLength                        = 4
)

// A Desk takes the questions of one run. It is safe for concurrent use, and does nothing until it is asked.
type Desk struct {
	files   Files
	changed func(waiting []Question)

	mu      sync.Mutex
	waiting []*entry
	usedIDs map[string]bool
}

// An entry is a question, with the number of calls of Ask that wait for its answer.
type entry struct {
	Question
	askers int
}

// NewDesk drops the questions that a killed run has left. changed is called, one call at a time, after each change
// to the waiting questions. It must be quick, and must not call the Desk.
func NewDesk(files Files, changed func(waiting []Question)) (*Desk, error) {
	return &Desk{files: files, changed: changed, usedIDs: map[string]bool{}}, os.RemoveAll(files.Dir)
}

// Close removes the run's questions. Call it once the contexts of all calls of Ask have ended.
func (d *Desk) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.usedIDs) == 0 {
		return nil
	}
	d.waiting = nil
	return os.RemoveAll(d.files.Dir)
}

// Ask shows a question to the user, and returns whether the answer allows it. It returns at once if an answer
// stands for the question's scope. When ctx ends, Ask withdraws the question and returns ctx's cause, so give ctx a deadline.
func (d *Desk) Ask(ctx context.Context, q Question) (allowed bool, err error) {
	q = q.bounded()
	if answer := d.files.standingAnswer(q); answer != "" {
		return answer.Allows(), nil
	}
	e, err := d.enter(ctx, q)
	if err != nil {
		return false, fmt.Errorf("the user cannot be asked: %w", err)
	}
	for d.files.answerTo(e.ID) == "" {
		if !clock.Sleep(ctx, lookEvery) {
			break
		}
	}
	answer := d.leave(e)
	if answer == "" || answer == withdrawn {
		return false, context.Cause(ctx)
	}
	return answer.Allows(), nil
}

func (q Question) bounded() Question {
	cut := func(line string) string {
		if len(line) <= maxLine {
			return line
		}
		return fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(line[:maxLine], ""), len(line)-maxLine)
	}
	q.Scope, q.Subject, q.Asker = cmp.Or(q.Scope, q.Subject), cut(q.Subject), cut(q.Asker)
	details := q.Details
	q.Details = nil
	for _, line := range details[:min(len(details), maxDetails)] {
		q.Details = append(q.Details, cut(line))
	}
	if len(details) > maxDetails {
		q.Details = append(q.Details, fmt.Sprintf("… (%d more lines)", len(details)-maxDetails))
	}
	return q
}

// enter lists a question. A client opens many connections to a host at once, so those share one entry.
func (d *Desk) enter(ctx context.Context, q Question) (*entry, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range d.waiting {
		sameHost := q.Kind == Host && e.Kind == Host && e.Subject == q.Subject
		if sameHost && d.files.answerTo(e.ID) == "" {
			e.askers++
			return e, nil
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if len(d.waiting) >= maxWaiting {
		return nil, fmt.Errorf("%d questions are waiting already", maxWaiting)
	}
	if err := os.Mkdir(d.files.Dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	// An ID is random so that an answer which was meant for an earlier run does not fit.
	for q.ID = ""; q.ID == "" || d.usedIDs[q.ID]; {
		q.ID = store.NewID()[:idLength]
	}
	q.Since, d.usedIDs[q.ID] = time.Now(), true
	e := &entry{q, 1}
	if err := listFormat.Write(d.files.list(), append(d.questions(), q)); err != nil {
		return nil, err
	}
	d.waiting = append(d.waiting, e)
	d.changed(d.questions())
	return e, nil
}

// leave returns a question's answer, if it has one. The last of its askers withdraws it.
func (d *Desk) leave(e *entry) Answer {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.Index(d.waiting, e)
	if e.askers--; e.askers == 0 && i >= 0 {
		// Either of these two takes the question off what Waiting returns, and a full disk may allow neither.
		_ = d.files.settle(e.ID, withdrawn)
		d.waiting = slices.Delete(d.waiting, i, i+1)
		_ = listFormat.Write(d.files.list(), d.questions())
		d.changed(d.questions())
	}
	return d.files.answerTo(e.ID)
}

func (d *Desk) questions() (questions []Question) {
	for _, e := range d.waiting {
		questions = append(questions, e.Question)
	}
	return questions
}
