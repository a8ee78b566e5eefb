// Package question lets any part of a run ask the user something and wait, and lets other processes list and
// answer what is asked. Both go through a directory of the session's state, which the session cannot see.
package question

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// A Kind says what a question is about.
type Kind string

// The kinds of question.
const (
	Host    Kind = "host"
	Program Kind = "program"
	Request Kind = "request"
)

// A Question is something that a run wants to do. Its text comes from the session, and is not to be trusted.
// Its field names are stored.
type Question struct {
	// ID and Since are set by Desk.Ask.
	ID    string
	Since time.Time

	Kind Kind
	// Subject is one line: HOST:PORT, a command line, or a method and a URL.
	Subject string
	// Asker names the program that asks, if that is known.
	Asker string
	// Details are more lines for whoever wants to look closer.
	Details []string
	// Scope is what an answer for the whole session covers, among questions of this kind. It defaults to Subject.
	Scope string
}

// Text puts the question into one sentence, which is as untrusted as its parts.
func (q Question) Text() string {
	asker := q.Asker
	if asker == "" {
		asker = "the session"
	}
	verb := map[Kind]string{Host: "reach", Program: "run", Request: "send"}[q.Kind]
	return fmt.Sprintf("Let %s %s %s?", asker, verb, q.Subject)
}

// An Answer is the user's decision. Its values are stored.
type Answer string

// The answers. Always and Never also hold for the session's later questions of the same kind and scope.
const (
	Yes    Answer = "yes"
	No     Answer = "no"
	Always Answer = "always"
	Never  Answer = "never"
	// withdrawn takes the place of an answer once nobody waits for one.
	withdrawn Answer = "withdrawn"
)

// Allows reports whether the run may go ahead.
func (a Answer) Allows() bool { return a == Yes || a == Always }

// Stands reports whether the answer is for the rest of the session.
func (a Answer) Stands() bool { return a == Always || a == Never }

// Files says where a session keeps its questions.
type Files struct {
	// Dir exists only during a run that has asked something. It holds the list, and a link for each answer.
	Dir string
	// Standing holds the answers that were given for the whole session.
	Standing string
}

var listFormat = store.Format[[]Question]{Name: "questions", Version: 1}

func (f Files) list() string { return filepath.Join(f.Dir, "list") }

func (f Files) answerLink(id string) string { return filepath.Join(f.Dir, "answer-"+id) }

// settle gives a question its answer. Making a link is atomic, so of two answers, or of an answer and a
// withdrawal, exactly one counts. The other gets fs.ErrExist.
func (f Files) settle(id string, a Answer) error { return os.Symlink(string(a), f.answerLink(id)) }

// answerTo returns "" if a question is not settled.
func (f Files) answerTo(id string) Answer {
	answer, _ := os.Readlink(f.answerLink(id))
	return Answer(answer)
}

// Waiting returns the questions that have no answer, oldest first. A killed run leaves its questions behind, so
// the result means something only while the session runs.
func (f Files) Waiting() ([]Question, error) {
	asked, err := listFormat.Read(f.list())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(asked, func(q Question) bool { return f.answerTo(q.ID) != "" }), err
}

// Answer answers a question that Waiting has returned.
func (f Files) Answer(id string, a Answer) error {
	err := f.settle(id, a)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return NotWaiting(id)
	}
	return err
}

// ErrNotWaiting is the kind of error for an answer to a question that is over, or never was.
var ErrNotWaiting = errors.New("no such question is waiting")

// NotWaiting returns an ErrNotWaiting that names the question.
func NotWaiting(id string) error {
	return fmt.Errorf("%s: %w; it may have been answered, or given up", id, ErrNotWaiting)
}
