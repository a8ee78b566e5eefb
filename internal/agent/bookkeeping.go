package agent

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// Bookkeeping is what an agent notes for itself among the user's settings, such as the tips that it has shown.
type Bookkeeping struct {
	// Path is a file of TOML, or of JSON that may have lines of comment.
	Path tree.Path
	// Keys have dots between their levels, and * as a wildcard.
	Keys []string
}

func (s *State) addBookkeeping(p Preset, at Places) {
	for _, path := range at.Paths(p.Bookkeeping...) {
		real := tree.Path(Resolve(path))
		s.Bookkeeping = slices.DeleteFunc(slices.Clone(s.Bookkeeping), func(b Bookkeeping) bool { return b.Path == real })
		s.Bookkeeping = append(s.Bookkeeping, Bookkeeping{real, p.BookkeepingKeys})
	}
}

// IsAllThatDiffers reports whether two versions of the file have the same settings apart from the keys. The first
// version may be absent.
func (b Bookkeeping) IsAllThatDiffers(before, after tree.Node) bool {
	old, oldOK := b.settingsOf(before)
	now, nowOK := b.settingsOf(after)
	// If the bookkeeping is the same, a difference is in something else, such as a comment.
	if !oldOK || !nowOK || reflect.DeepEqual(old, now) {
		return false
	}
	b.dropKeys(old, "")
	b.dropKeys(now, "")
	return after.Exists() && reflect.DeepEqual(old, now)
}

// settings is a decoded file, whose values can be of every type.
type settings = map[string]any

func (b Bookkeeping) settingsOf(n tree.Node) (s settings, ok bool) {
	const maxSize = 1 << 20
	s = settings{}
	if !n.Exists() || n.Kind != tree.File || n.Size > maxSize {
		return s, !n.Exists()
	}
	data, err := n.Bytes()
	if err != nil || strings.HasSuffix(string(b.Path), ".toml") {
		return s, err == nil && toml.Unmarshal(data, &s) == nil
	}
	lines := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return strings.HasPrefix(line, "//") })
	return s, json.Unmarshal([]byte(strings.Join(lines, "\n")), &s) == nil
}

// dropKeys also drops the tables that are left empty.
func (b Bookkeeping) dropKeys(table settings, prefix string) {
	for key, value := range table {
		inner, isTable := value.(settings)
		if isTable {
			b.dropKeys(inner, prefix+key+".")
		}
		isListed := slices.ContainsFunc(b.Keys, func(pattern string) bool { return Match(pattern, prefix+key) })
		if isListed || isTable && len(inner) == 0 {
			delete(table, key)
		}
	}
}
