package pnpm

import (
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxFile bounds what is read of one of pnpm's files. The largest, .modules.yaml, has a line or two for each package.
const maxFile = 32 << 20

// A syntax is how one kind of file spells the setting of the store's directory.
type syntax struct{ key, separator string }

var (
	iniSetting  = syntax{"store-dir", "="}
	yamlSetting = syntax{"storeDir", ":"}
)

// find returns the last value that text gives the setting, or "". It reads JSON as YAML.
func (s syntax) find(text string) (value string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		key, rest, _ := strings.Cut(line, s.separator)
		if strings.Trim(key, " \t\"'") != s.key {
			continue
		}
		if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'") {
			value, _, _ = strings.Cut(rest[1:], rest[:1])
			continue
		}
		value, _, _ = strings.Cut(rest, " #")
		value, _, _ = strings.Cut(value, " ;")
		value = strings.TrimSpace(value)
	}
	return value
}

func readSetting(path tree.Path, s syntax) string { return s.find(readFile(path)) }

// readFile returns "" for a file that cannot be read. If the file matters, pnpm itself will complain.
func readFile(path tree.Path) string {
	f, err := os.OpenFile(string(path), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	return readRegular(f)
}

// readRegular returns what f holds, or "" unless it is a readable regular file of at most maxFile bytes.
func readRegular(f *os.File) string {
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFile))
	if err != nil {
		return ""
	}
	return string(data)
}

// expand replaces each ${NAME} in a setting by that variable.
func (u User) expand(setting string) string {
	before, rest, found := strings.Cut(setting, "${")
	name, after, closed := strings.Cut(rest, "}")
	if !found || !closed {
		return setting
	}
	return before + u.get(name) + u.expand(after)
}
