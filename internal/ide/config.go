package ide

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// A Config is the user's own configuration of ssh, which needs one line to know the hosts of all sessions.
type Config struct {
	// File need not exist. Glob matches the files that hold the hosts.
	File, Glob string
}

// Line returns the line that File needs.
func (c Config) Line() string {
	return `Include "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(c.Glob) + `"`
}

func (c Config) read() (string, error) {
	data, err := os.ReadFile(c.File)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

// HasLine reports whether File has Line.
func (c Config) HasLine() (bool, error) {
	text, err := c.read()
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == c.Line() {
			return true, nil
		}
	}
	return false, err
}

// AddLine puts Line first in File, since below a Host it would hold only for that one. It keeps the rest byte for
// byte, and follows a symlink, as dotfile managers leave one.
func (c Config) AddLine() error {
	text, err := c.read()
	if err != nil {
		return err
	}
	file, mode := c.File, fs.FileMode(0o600)
	if info, err := os.Stat(file); err == nil {
		mode = info.Mode().Perm()
		if file, err = filepath.EvalSymlinks(file); err != nil {
			return err
		}
	}
	if err := replace(file, "# The sessions of wouldbe, for `wouldbe ide`.\n"+c.Line()+"\n\n"+text, mode); err != nil {
		return hint.With(err, "put this line first in "+c.File+" yourself: "+c.Line())
	}
	return nil
}

// replace gives a file new content, all or nothing.
func replace(file, content string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	aside, err := os.CreateTemp(filepath.Dir(file), ".wouldbe-")
	if err != nil {
		return err
	}
	defer os.Remove(aside.Name())
	_, err = aside.WriteString(content)
	if err := errors.Join(err, aside.Chmod(mode), aside.Sync(), aside.Close()); err != nil {
		return err
	}
	return os.Rename(aside.Name(), file)
}
