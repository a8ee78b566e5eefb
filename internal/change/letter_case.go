package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A case-insensitive directory answers to any spelling of a name, while a session tells spellings
// apart. A path that leads to an entry, and is not spelled as the directories list it, is an alias.

// A respelling is a rename that changes only case, such as README to Readme, in a case-insensitive directory.
// The new name is taken until the old one has gone, so both ends land together, with all that is below them.
type respelling struct {
	from, to tree.Path
	// enteredOld means that the session reached the old directory under the new name, after it had removed it.
	enteredOld bool
}

// letterCase is what a plan knows about the spellings of its paths.
type letterCase struct {
	real        disk.Spellings
	respellings []respelling
	// vacant has the aliases whose real entry is another pair's. The real tree counts as having nothing at
	// or below them.
	vacant map[tree.Path]bool
}

// separateRespellings finds the respellings among pairs. In the pairs that it returns, the new names have no base.
func separateRespellings(pairs []base.Pair, root tree.Path) ([]base.Pair, letterCase) {
	found := letterCase{real: disk.NewSpellings(root)}
	aliases := base.FindAliases(pairs, found.real)
	if len(aliases) == 0 {
		return pairs, found
	}
	found.vacant = map[tree.Path]bool{}
	for _, alias := range aliases {
		top := alias.Pairs[0]
		if alias.Replaces() {
			found.respellings = append(found.respellings, respelling{alias.Owner.Path, top.Path, alias.EntersRemovedDir()})
		}
		if alias.Replaces() || !top.Head.Exists() {
			found.vacant[top.Path] = true
		}
	}
	pairs = slices.Clone(pairs)
	for i, p := range pairs {
		if p.Head.Exists() && found.isVacant(p.Path) {
			pairs[i] = base.Pair{Path: p.Path, Base: base.Nothing, Head: p.Head}
		}
	}
	return pairs, found
}

func (l letterCase) isVacant(p tree.Path) bool {
	for ; len(l.vacant) > 0 && p != "/"; p = p.Dir() {
		if l.vacant[p] {
			return true
		}
	}
	return false
}

// changesOf returns the changes at and below both ends of a respelling.
func (p *Plan) changesOf(r respelling) []*Change {
	return slices.Concat(p.Under(r.from), p.Under(r.to))
}

// completeRespellings picks the whole of each respelling of which something is picked.
func (p *Plan) completeRespellings(picks Picks) {
	for _, r := range p.respellings {
		picks.completeGroup(p.changesOf(r), func(c *Change) *tree.Node { return c.Result })
	}
}

// pruneRespellings takes out of picks each respelling that is not picked whole.
func (p *Plan) pruneRespellings(picks Picks) {
	for _, r := range p.respellings {
		picks.pruneGroup(p.changesOf(r))
	}
}

// checkCase makes a conflict of each change that a case-insensitive directory cannot take as it is.
func (s *structure) checkCase() {
	s.checkEnteredDirs()
	clash := func(c *Change, name string) {
		c.markBlocked(fmt.Sprintf("its name differs only by case from %s, and this filesystem cannot hold both", name))
	}
	added := map[string]*Change{}
	for i := range s.all {
		c := &s.all[i]
		switch lands := s.verdicts[i] == pending && c.Result.Exists(); {
		case !lands || c.Scratch:
		case c.Live.Exists():
			if listed := s.letterCase.real.Listed(c.Path); listed.Base() != c.Path.Base() {
				clash(c, listed.Base())
			} else if listed != c.Path && s.isPending(listed) {
				clash(c, listed.Dir().Base()+"/"+listed.Base())
			}
		case c.Path.Base() != strings.ToLower(c.Path.Base()):
			// Of two names that clash, one has a capital, so only such names need remembering.
			folded := text.FoldCase(c.Path)
			twin := added[folded]
			if j, ok := s.find(c.Path.Dir().Join(strings.ToLower(c.Path.Base()))); ok && s.all[j].Result.Exists() {
				twin = &s.all[j]
			}
			added[folded] = c
			if twin != nil && s.letterCase.real.IgnoresCase(c.Path) {
				clash(c, twin.Path.Base())
			}
		}
	}
}

func (s *structure) isPending(p tree.Path) bool {
	i, found := s.find(p)
	return found && s.verdicts[i] == pending
}

// checkEnteredDirs makes a conflict of each respelling in which the session entered the old directory. The command
// found a directory where a direct run finds none, so `git mv t src` has put t inside src, for example.
func (s *structure) checkEnteredDirs() {
	for _, r := range s.letterCase.respellings {
		if !r.enteredOld {
			continue
		}
		why := fmt.Sprintf("the session removed %s and still found it as %s, so a direct run may give other files", r.from.Base(), r.to.Base())
		for _, top := range []tree.Path{r.from, r.to} {
			for i, _ := s.find(top); i < len(s.all) && s.all[i].Path.In(top); i++ {
				if s.verdicts[i] == pending {
					s.all[i].markBlocked(why)
				}
			}
		}
	}
}
