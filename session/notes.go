package session

import (
	"errors"
	"io/fs"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

var notesFormat = store.Format[[]byte]{Name: "notes", Version: 1}

// Notes returns what SetNotes was last given, or nil.
func (s *Session) Notes() ([]byte, error) {
	notes, err := notesFormat.Read(string(s.handle.Dir.NotesFile()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return notes, err
}

// SetNotes keeps a reviewer's own state with the session, such as what is picked so far.
func (s *Session) SetNotes(notes []byte) error {
	if err := notesFormat.Write(string(s.handle.Dir.NotesFile()), notes); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return s.handle.ErrEnded()
}

// LogFile names a file for the caller to keep a command's output in. It goes when the session does.
func (s *Session) LogFile() string { return string(s.handle.Dir.OutputFile()) }
