package feedback

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/excerpt"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxNotes is how many notes a session keeps. The oldest delivered one makes room for another.
	maxNotes = 1000
	// maxNoteSize bounds a note's text, in bytes.
	maxNoteSize = 64_000
)

// A Note is a remark of the user's. Package session describes the fields.
type Note struct {
	ID                  string
	Path                string
	Line, Lines         int
	Seen                []byte
	Text, Quote         string
	Delivered, Outdated bool
}

// A storedNote is a Note as it was written. Its field names are stored.
type storedNote struct {
	ID string
	// Path is as a user is shown it, so that it holds when the workspace moves.
	Path        string
	Line, Lines int
	Text, Quote string
	Delivered   bool
	// File is the version of Path that the note is about. Its content is kept only if Line is set.
	File blob.Version
}

// Notes returns a session's notes, oldest first, at the lines to which they have moved.
func Notes(h *head.Head) ([]Note, error) {
	l, err := read(h.Handle)
	notes := make([]Note, len(l.Notes))
	for i := range l.Notes {
		notes[i] = l.Notes[i].locate(h)
	}
	return notes, err
}

// AddNote stores a new note, and returns its ID.
func AddNote(h *head.Head, n Note) (id string, err error) {
	if err := checkText(n.Text); err != nil {
		return "", err
	}
	l, err := read(h.Handle)
	if err != nil {
		return "", err
	}
	if len(l.Notes) >= maxNotes {
		oldest := slices.IndexFunc(l.Notes, func(n storedNote) bool { return n.Delivered })
		if oldest < 0 {
			return "", hint.New(text.Count(maxNotes, "note")+" are undelivered, which is the limit; no note was added",
				"`wouldbe feedback --take` prints them, and makes room")
		}
		l.Notes = slices.Delete(l.Notes, oldest, oldest+1)
	}
	stored := storedNote{ID: store.NewID(), Text: strings.TrimSpace(n.Text), Quote: n.Quote}
	if n.Path != "" {
		if err := stored.attach(h, n); err != nil {
			return "", err
		}
	}
	l.Notes = append(l.Notes, stored)
	return stored.ID, l.write(h)
}

// RewordNote gives a note another text, which is then to be delivered. An empty text removes the note.
func RewordNote(h *head.Head, id, words string) error {
	l, err := read(h.Handle)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(l.Notes, func(n storedNote) bool { return n.ID == id })
	switch words = strings.TrimSpace(words); {
	case i < 0:
		return hint.New("that note has been removed", "write it again")
	case words == "":
		l.Notes = slices.Delete(l.Notes, i, i+1)
	case words != l.Notes[i].Text:
		if err := checkText(words); err != nil {
			return err
		}
		l.Notes[i].Text, l.Notes[i].Delivered = words, false
	}
	return l.write(h)
}

func checkText(words string) error {
	switch {
	case strings.TrimSpace(words) == "":
		return hint.New("the note is empty", "say what the agent should know, as in `wouldbe feedback --add 'use a map' main.go:12`")
	case len(words) > maxNoteSize:
		return hint.New(fmt.Sprintf("the note has %s, and the limit is %s", text.Size(int64(len(words))), text.Size(maxNoteSize)),
			"put the rest in a file, and name that in the note")
	}
	return nil
}

// attach ties the note to the place that n names, and to what the session has there now.
func (s *storedNote) attach(h *head.Head, n Note) error {
	path := h.Workspace.AbsPath(n.Path)
	s.Path = h.Workspace.DisplayPath(path)
	name := text.Quote(s.Path)
	file, err := h.View().Stat(path)
	if err != nil {
		return err
	}
	// A note quotes its line to the agent, so a hidden file must not have one.
	isKnown := file.Exists() || len(h.Bases.Get(path).Versions) > 0 || existsForReal(path)
	if !isKnown || h.Places.Excludes(path) {
		return hint.New(fmt.Sprintf("the session %s has no file %s; no note was added", h.Name, name), "`wouldbe status` lists its changes")
	}
	if n.Line == 0 {
		s.File = blob.Version{Entry: file.Entry, Digest: digestOf(file)}
		return nil
	}
	content, isText := n.Seen, true
	if content == nil {
		content, isText = textOf(file)
	}
	if !isText {
		return hint.New(name+" is not a text file in the session, so it has no lines; no note was added", "name it without a line")
	}
	lines := slices.Collect(bytes.Lines(content))
	if n.Line < 0 || n.Line > len(lines) {
		return hint.New(fmt.Sprintf("%s has %s in the session; no note was added", name, text.Count(len(lines), "line")), "`wouldbe diff` shows their numbers")
	}
	s.Line, s.Lines = n.Line, max(n.Lines, 1)
	s.Quote = cmp.Or(s.Quote, "> "+excerpt.Line(lines[n.Line-1])+"\n")
	if s.File, err = h.Blobs.Keep(tree.Node{}.WithBytes(content)); err != nil {
		return err
	}
	return h.Blobs.Sync()
}

func existsForReal(p tree.Path) bool {
	real, err := tree.Live().Stat(p)
	return err == nil && real.Exists()
}

// textOf returns a file's content, if it is text that can be compared.
func textOf(n tree.Node) (content []byte, isText bool) {
	if n.Kind != tree.File || n.Size > diff.MaxText {
		return nil, false
	} else if n.Size == 0 {
		return nil, true
	}
	content, err := n.Bytes()
	return content, err == nil && diff.IsText(content)
}

// digestOf identifies the content of a file that is small enough to have lines. For anything else it returns "".
func digestOf(n tree.Node) string {
	if n.Kind != tree.File || n.Size > diff.MaxText {
		return ""
	}
	sum, _ := n.Sum() // A file that cannot be read is judged by its size.
	return sum
}

// locate compares the note's file with the session's. A file that cannot be read makes the note outdated.
func (s *storedNote) locate(h *head.Head) Note {
	n := Note{ID: s.ID, Path: s.Path, Line: s.Line, Lines: s.Lines, Text: s.Text, Quote: s.Quote, Delivered: s.Delivered}
	if s.Path == "" {
		return n
	}
	now, _ := h.View().Stat(h.Workspace.AbsPath(s.Path))
	if s.Line == 0 {
		was := s.File.Entry
		sameContent := now.Kind != tree.File || now.Size == was.Size && digestOf(now) == s.File.Digest
		n.Outdated = now.Kind != was.Kind || !sameContent
		return n
	}
	before, wasText := textOf(h.Blobs.Node(s.File))
	after, isText := textOf(now)
	if !wasText || !isText {
		n.Outdated = true
		return n
	}
	n.Line, n.Outdated = follow(s.Line, s.Lines, diff.Compare(before, after))
	return n
}

// follow returns where count lines from first on have moved to in the new text, or reports that they have changed.
func follow(first, count int, file *diff.File) (line int, changed bool) {
	line = first
	for _, h := range file.Hunks(0) {
		// The hunk replaces the lines from start up to end. An insertion is named by the line before it.
		start := h.OldStart
		if h.OldLines == 0 {
			start++
		}
		switch end := start + h.OldLines; {
		case end <= first:
			line += h.NewLines - h.OldLines
		case start < first+count:
			return first, true
		}
	}
	return line, false
}
