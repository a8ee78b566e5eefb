package change

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A case-insensitive directory answers to any spelling of a name, while a session tells spellings
// apart. A spelling that leads to an entry, and is not the one that the directory lists, is an alias.

// spellings looks up how real names are spelled, and remembers what it has read.
type spellings struct {
	folds map[tree.Path]bool
	// listed maps each directory's names, and their folded forms, to the names.
	listed map[tree.Path]map[string]string
}

func newSpellings() spellings {
	return spellings{map[tree.Path]bool{}, map[tree.Path]map[string]string{}}
}

func entryExists(p tree.Path) bool {
	_, err := os.Lstat(string(p))
	return err == nil
}

// ignoresCase reports whether the directory that holds p, or would hold it, is case-insensitive.
// It goes by the nearest real entry at or above p whose name has a letter.
func (s spellings) ignoresCase(p tree.Path) bool {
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

func (s spellings) ignoresCaseIn(dir tree.Path) bool {
	for name := range s.names(dir) {
		if folds, known := s.tryOtherCase(dir.Join(name)); known {
			return folds
		}
	}
	return hasCasefoldFlag(dir) || s.ignoresCase(dir)
}

// tryOtherCase looks a real entry up under another spelling. known is false if there is no such
// entry, or its name has no letter.
func (s spellings) tryOtherCase(p tree.Path) (folds, known bool) {
	other := strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && unicode.IsLetter(r) {
			return r ^ ('a' - 'A')
		}
		return r
	}, p.Base())
	if other == p.Base() || !entryExists(p) {
		return false, false
	}
	if !entryExists(p.Dir().Join(other)) {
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

func (s spellings) names(dir tree.Path) map[string]string {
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

// aliasFor returns the real name that p is an alias of, or "".
func (s spellings) aliasFor(p tree.Path) string {
	if !s.ignoresCase(p) {
		return ""
	}
	if name := s.names(p.Dir())[text.FoldCase(p.Base())]; name != p.Base() {
		return name
	}
	return ""
}

// separateRespellings finds the renames that change only case, such as README to Readme. It returns
// the pairs and a set of aliases. The set holds each renamed path that is an alias, and every path
// below one; the caller must treat the real tree as having nothing at those paths. In the returned
// pairs, a base that was read through an alias is replaced by an absent one.
func separateRespellings(pairs []base.Pair) ([]base.Pair, map[tree.Path]bool) {
	// Two spellings of a path are equally deep, which rules out most of a directory that has been removed.
	depthOf := func(p base.Pair) int { return strings.Count(string(p.Path), "/") }
	depthsInHead := map[int]bool{}
	for _, p := range pairs {
		if p.Head.Exists() {
			depthsInHead[depthOf(p)] = true
		}
	}
	removed := map[string]bool{}
	for _, p := range pairs {
		if !p.Head.Exists() && depthsInHead[depthOf(p)] {
			removed[text.FoldCase(p.Path)] = true
		}
	}
	if len(removed) == 0 {
		return pairs, nil
	}
	respelled := map[string]bool{}
	for _, p := range pairs {
		if folded := text.FoldCase(p.Path); p.Head.Exists() && removed[folded] {
			respelled[folded] = true
		}
	}
	if len(respelled) == 0 {
		return pairs, nil
	}
	pairs = slices.Clone(pairs)
	real, aliases := newSpellings(), map[tree.Path]bool{}
	for i, p := range pairs {
		isAlias := respelled[text.FoldCase(p.Path)] && real.aliasFor(p.Path) != ""
		if !isAlias && !aliases[p.Path.Dir()] {
			continue
		}
		aliases[p.Path] = true
		if p.Head.Exists() {
			pairs[i] = base.Pair{Path: p.Path, Base: base.Nothing, Head: p.Head}
		}
	}
	return pairs, aliases
}

// checkCase makes a conflict of each change that would leave a case-insensitive directory with two
// names that differ only by case.
func (s *structure) checkCase() {
	real := newSpellings()
	clash := func(c *Change, name string) {
		c.markBlocked(fmt.Sprintf("its name differs only by case from %s, and this filesystem cannot hold both", name))
	}
	added := map[string]*Change{}
	for i := range s.all {
		c := &s.all[i]
		switch lands := s.verdicts[i] == pending && c.Result.Exists(); {
		case !lands || c.Scratch:
		case c.Live.Exists():
			if name := real.aliasFor(c.Path); name != "" {
				clash(c, name)
			}
		case c.Path.Base() != strings.ToLower(c.Path.Base()):
			// Of two names that clash, one has a capital, so only such names need remembering.
			folded := text.FoldCase(c.Path)
			twin := added[folded]
			if j, ok := s.find(c.Path.Dir().Join(strings.ToLower(c.Path.Base()))); ok && s.all[j].Result.Exists() {
				twin = &s.all[j]
			}
			added[folded] = c
			if twin != nil && real.ignoresCase(c.Path) {
				clash(c, twin.Path.Base())
			}
		}
	}
}
