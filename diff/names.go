package diff

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// maxPath is Linux's PATH_MAX.
const maxPath = 4096

// unquote reverses text.Quote.
func unquote(name string) (string, error) {
	if !strings.HasPrefix(name, `"`) {
		return name, nil
	}
	var out []byte
	for rest := name[1:]; rest != `"`; {
		// Raw bytes are copied, since strconv would replace those that are not UTF-8.
		if rest != "" && rest[0] != '\\' && rest[0] != '"' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		c, multibyte, tail, err := strconv.UnquoteChar(rest, '"')
		if err != nil || multibyte {
			return "", fmt.Errorf("bad quoting in %.200q", name)
		}
		out, rest = append(out, byte(c)), tail
	}
	return string(out), nil
}

// parseLabel reads what follows "--- " or "+++ ". An absent file, which diff -N marks by dating it
// at the epoch, gives "".
func parseLabel(label string) (string, error) {
	name, date, _ := strings.Cut(label, "\t")
	when, err := time.Parse("2006-01-02 15:04:05.999999999 -0700", date)
	if name == devNull || err == nil && when.Equal(time.Unix(0, 0)) {
		return "", nil
	}
	return unquote(name)
}

// dropPrefix removes a leading "a/". It leaves an absolute name for checkPath to refuse.
func dropPrefix(name string) string {
	if i := strings.IndexByte(name, '/'); i > 0 {
		return name[i+1:]
	}
	return name
}

// headerName finds the name in "a/NAME b/NAME". Names may hold spaces, so this works only when both
// are the same; otherwise later lines give them.
func headerName(header string) string {
	half := len(header) / 2
	if len(header)%2 == 0 || header[half] != ' ' {
		return ""
	}
	old, oldErr := unquote(header[:half])
	new, newErr := unquote(header[half+1:])
	switch {
	case oldErr != nil || newErr != nil:
	case old == new:
		return old
	case dropPrefix(old) == dropPrefix(new):
		return dropPrefix(old)
	}
	return ""
}

func checkPath(path string) error {
	if path == "" {
		return nil
	}
	if len(path) > maxPath {
		return fmt.Errorf("a name is longer than %s", text.Count(maxPath, "byte"))
	}
	for part := range strings.SplitSeq(path, "/") {
		notAName := part == "" || part == "." || part == ".."
		if notAName || strings.Contains(part, "\x00") {
			return fmt.Errorf("%s is not a plain path inside the project", text.Quote(path))
		}
	}
	return nil
}
