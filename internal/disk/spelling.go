package disk

import (
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A case-insensitive directory answers to any spelling of a name, while a session tells spellings
// apart. A path that leads to an entry, and is not spelled as the directories list it, is an alias.

// Spellings looks up how real names are spelled, and remembers what it has read. Where case matters,
// asking about an existing entry costs two lookups for each directory.
type Spellings struct {
	top   tree.Path
	folds map[tree.Path]bool
	// listed maps each directory's names, and their folded forms, to the names.
	listed map[tree.Path]map[string]string
}

// NewSpellings returns Spellings that take the directory top as correctly spelled. The user may have
// entered the workspace by an alias, and that does not make one of every path in it.
func NewSpellings(top tree.Path) Spellings {
	return Spellings{top, map[tree.Path]bool{}, map[tree.Path]map[string]string{}}
}

// Listed returns p as the real directories spell it. A name that no directory has stays as it is.
func (s Spellings) Listed(p tree.Path) tree.Path {
	if s.top.In(p) || !s.IgnoresCase(p) {
		return p
	}
	dir, name := s.Listed(p.Dir()), p.Base()
	if names := s.names(dir); names[name] != name && names[text.FoldCase(name)] != "" {
		name = names[text.FoldCase(name)]
	}
	return dir.Join(name)
}

// IgnoresCase reports whether the directory that holds p, or would hold it, is case-insensitive.
// It goes by the nearest real entry at or above p whose name has a letter.
func (s Spellings) IgnoresCase(p tree.Path) bool {
	if folds, known := s.folds[p.Dir()]; known || p == "/" {
		return folds
	}
	folds, known := s.tryOtherCase(p)
	if !known {
		folds = s.ignoresCaseIn(p.Dir())
	}
	s.folds[p.Dir()] = folds
	return folds
}

func (s Spellings) ignoresCaseIn(dir tree.Path) bool {
	for name := range s.names(dir) {
		if folds, known := s.tryOtherCase(dir.Join(name)); known {
			return folds
		}
	}
	return hasCasefoldFlag(dir) || s.IgnoresCase(dir)
}

// tryOtherCase looks a real entry up under another spelling. known is false if there is no such
// entry, or its name has no letter.
func (s Spellings) tryOtherCase(p tree.Path) (folds, known bool) {
	other := strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && unicode.IsLetter(r) {
			return r ^ ('a' - 'A')
		}
		return r
	}, p.Base())
	if other == p.Base() || !Exists(p) {
		return false, false
	}
	if !Exists(p.Dir().Join(other)) {
		return false, true
	}
	names := s.names(p.Dir())
	return names[other] != other || names[p.Base()] != p.Base(), true
}

// hasCasefoldFlag reports whether dir has been made case-insensitive with `chattr +F`.
func hasCasefoldFlag(dir tree.Path) bool {
	const casefold = 0x40000000 // FS_CASEFOLD_FL
	fd, err := unix.Open(string(dir), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	flags, err := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
	return err == nil && flags&casefold != 0
}

func (s Spellings) names(dir tree.Path) map[string]string {
	if s.listed[dir] == nil {
		names, _ := tree.Live().List(dir) // A directory that cannot be listed shows no aliases.
		s.listed[dir] = map[string]string{}
		for _, name := range names {
			s.listed[dir][text.FoldCase(name)] = name
		}
		for _, name := range names {
			s.listed[dir][name] = name
		}
	}
	return s.listed[dir]
}
