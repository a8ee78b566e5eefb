package policy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

const (
	maxFileSize = 1 << 20
	// maxNesting is far above what any key takes.
	maxNesting = 8
)

// A position is a line of a file.
type position struct {
	file string
	line int
}

func (p position) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

func (p position) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// An entry is one key of a file. Its path is the names of the tables that it is in, and then its own name.
type entry struct {
	position
	path   []string
	isList bool
	values []value
}

type value struct {
	position
	text string
	kind unstable.Kind
}

func (e entry) name() string { return strings.Join(e.path, ".") }

// one returns the value of a key that takes no list.
func (e entry) one() (value, error) {
	if e.isList {
		return value{}, e.errorf("%s takes one value, not a list", e.name())
	}
	return e.values[0], nil
}

// readFile returns a configuration file's bytes, or nil if there is none.
func readFile(path string) ([]byte, error) {
	// A checkout may hold a fifo or a link to a device under this name.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, hint.New(path+": not a regular file", "remove it, or replace it with a TOML file")
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, hint.New(path+": too large: the limit is 1 MB", "a rule for a directory covers all below it, and *.example.com every subdomain")
	}
	return data, err
}

// TOML must be UTF-8, but comments and file names need not be. So each byte that is not UTF-8 is given
// to the parser as the private-use character strayBytes plus that byte, and restoreBytes turns it back.
const strayBytes = 0x10fe00

// normalize turns a file as an editor saved it into what the parser takes.
func normalize(data []byte) []byte {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == 0xfeff {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			data = []byte(string(utf16.Decode(units)))
		}
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		r, n := utf8.DecodeRune(data)
		if r == utf8.RuneError && n == 1 {
			r = strayBytes + rune(data[0])
		}
		out, data = utf8.AppendRune(out, r), data[n:]
	}
	return out
}

func restoreBytes(s []byte) string {
	out := make([]byte, 0, len(s))
	for _, r := range string(s) {
		if r >= strayBytes+0x80 && r <= strayBytes+0xff {
			out = append(out, byte(r-strayBytes))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// A reader flattens a file into entries. It works on the syntax tree because decoding into a
// struct loses the line of each value.
type reader struct {
	parser   unstable.Parser
	file     string
	newlines []int
	seen     map[string]int
	entries  []entry
}

func parse(file string, data []byte) ([]entry, error) {
	if len(data) == 0 {
		return nil, nil
	}
	data = normalize(data)
	r := reader{file: file, seen: map[string]int{}}
	for i, c := range data {
		if c == '\n' {
			r.newlines = append(r.newlines, i)
		}
	}
	r.parser.Reset(data)
	var table []string
	for r.parser.NextExpression() {
		var err error
		switch node := r.parser.Expression(); node.Kind {
		case unstable.KeyValue:
			err = r.keyValue(table, node)
		default:
			var at position
			table, at = r.key(nil, node)
			isKnown := table[0] == presetTable || table[0] == string(KeyToken)
			if node.Kind == unstable.ArrayTable || !isKnown || len(table) > maxNesting {
				err = hint.With(at.errorf("unknown table %q", strings.Join(table, ".")),
					"keys go at the top of the file; the only tables are [preset.NAME] and [token.NAME]")
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if bad, ok := errors.AsType[*unstable.ParserError](r.parser.Error()); ok {
		// The highlight is a slice of data, so the capacities give its offset.
		offset := min(cap(data)-cap(bad.Highlight), len(data)-1)
		message := bad.Message
		// For a pasted no-break space or curly quote, the parser's own message would name only the first byte.
		if c, size := utf8.DecodeRune(data[offset:]); size > 1 {
			message = fmt.Sprintf("%#U cannot stand here; use plain spaces and quotes", c)
		}
		return nil, hint.With(r.at(offset).errorf("%s", message), `the file is TOML, as in: hide = ["~/notes", ".env"]`)
	}
	return r.entries, r.parser.Error()
}

func (r *reader) at(offset int) position {
	before, _ := slices.BinarySearch(r.newlines, offset)
	return position{r.file, before + 1}
}

func (r *reader) key(table []string, node *unstable.Node) (path []string, at position) {
	path = slices.Clone(table)
	for it := node.Key(); it.Next(); {
		path = append(path, restoreBytes(it.Node().Data))
		at = r.at(int(it.Node().Raw.Offset))
	}
	return path, at
}

func (r *reader) keyValue(table []string, node *unstable.Node) error {
	var e entry
	e.path, e.position = r.key(table, node)
	if len(e.path) > maxNesting {
		return e.errorf("keys are nested more than %d deep", maxNesting)
	}
	if line, twice := r.seen[e.name()]; twice {
		return e.errorf("%s is already set on line %d", e.name(), line)
	}
	r.seen[e.name()] = e.line
	items := []*unstable.Node{node.Value()}
	switch node.Value().Kind {
	case unstable.InlineTable:
		for it := node.Value().Children(); it.Next(); {
			if err := r.keyValue(e.path, it.Node()); err != nil {
				return err
			}
		}
		return nil
	case unstable.Array:
		e.isList, items = true, nil
		for it := node.Value().Children(); it.Next(); {
			items = append(items, it.Node())
		}
	}
	for _, item := range items {
		v := value{e.position, restoreBytes(item.Data), item.Kind}
		switch item.Kind {
		case unstable.String, unstable.Integer:
			v.position = r.at(int(item.Raw.Offset))
		case unstable.Bool:
		default:
			return e.errorf("%s takes strings, whole numbers, true or false", e.name())
		}
		e.values = append(e.values, v)
	}
	r.entries = append(r.entries, e)
	return nil
}
