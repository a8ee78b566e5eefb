package ide

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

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
	file, mode, err := c.target()
	if err == nil {
		err = replace(file, "# The sessions of wouldbe, for `wouldbe ide`.\n"+c.Line()+"\n\n"+text, mode)
	}
	return hint.With(err, "put this line first in "+c.File+" yourself: "+c.Line())
}

// target returns the file to replace, and its mode. It refuses one that the user has set up not to be replaced.
func (c Config) target() (file string, mode fs.FileMode, err error) {
	if _, err := os.Lstat(c.File); errors.Is(err, fs.ErrNotExist) {
		return c.File, 0o600, nil
	}
	if file, err = filepath.EvalSymlinks(c.File); err != nil {
		return "", 0, fmt.Errorf("%s is a link that leads nowhere: %w", c.File, err)
	}
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return "", 0, err
	case info.Mode()&0o200 == 0:
		return "", 0, fmt.Errorf("%s is read-only", file)
	case info.Sys().(*syscall.Stat_t).Nlink > 1:
		return "", 0, fmt.Errorf("%s has another name, which would keep the old content", file)
	}
	return file, info.Mode().Perm(), nil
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
