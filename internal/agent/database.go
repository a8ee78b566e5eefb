package agent

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Database is an SQLite file with every project's conversations. Two copies of it cannot be merged, so a session
// uses the real one. It does so at a path outside home, where a command that clears home does not reach it.
type Database struct {
	// Variable tells the agent where the file is.
	Variable string
	Real     tree.Path
}

func (s *State) addDatabase(p Preset, at Places, apart func(tree.Path) bool) {
	for _, written := range p.Database {
		variable, file, _ := strings.Cut(written, "=")
		for _, path := range at.Paths(file) {
			if d := (Database{variable, tree.Path(Resolve(path))}); !apart(d.Real) && !slices.Contains(s.Databases, d) {
				s.Databases, s.Dirs = append(s.Databases, d), append(s.Dirs, string(d.Real.Dir()))
			}
		}
	}
}

// MakeFiles returns the database's files, and makes those that are missing.
func (d Database) MakeFiles() (paths []string, err error) {
	for suffix, content := range map[string][]byte{"": emptyDatabase(), "-wal": nil, "-shm": nil} {
		path := string(d.Real) + suffix
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = f.Write(content)
			err = errors.Join(err, f.Close())
		}
		if err != nil && !os.IsExist(err) {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// emptyDatabase returns an SQLite file with no tables that is in WAL mode already. SQLite would need to make and
// delete a journal to put it in that mode.
func emptyDatabase() []byte {
	page := make([]byte, 4096)
	copy(page, "SQLite format 3\x00"+
		"\x10\x00"+ // A page has 4,096 bytes.
		"\x02\x02"+ // It is written and read through a WAL.
		"\x00\x40\x20\x20") // The format fixes these.
	copy(page[100:], "\x0d\x00\x00\x00\x00\x10\x00") // The schema is a leaf with no cells.
	return page
}
