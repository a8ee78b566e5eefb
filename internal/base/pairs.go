package base

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Pair is a path's base and head. The nodes are shared: do not change them.
type Pair struct {
	Path       tree.Path
	Base, Head *tree.Node
	// Unknown means that there is no valid base, or no clear one. Base is then absent.
	Unknown bool
	// Ambiguous, with Unknown, means that all of the user's versions are known, and that the head lacks
	// a save of theirs which the session may or may not have seen.
	Ambiguous bool
	// RestsOnRead means that the head lacks a save of the user's, which is the base only because it counts as read. A
	// save that was merged into the session's file does so until the watcher has logged the session's write.
	RestsOnRead bool
	// Same means that the head is known to have the base's content.
	Same bool
	// Observed means that Base is a real file just as it was once read, and not as a commit meant to write it.
	Observed bool
	// KeptOut means that wouldbe has kept the user's file at this path out of the session, whose commit lacks it.
	KeptOut bool
	// Covers is copied from snapshot.Touch: the head hides whatever the base has below this path.
	Covers bool
}

// Nothing is the node of a path that is absent.
var Nothing = &tree.Node{}

// Pairs returns, in order, every path of an area at which the head may differ from the base, and
// the directories above them. Touches of an overlay must have been captured. owns reports the paths
// that belong to the area. unlisted has the directories whose files the touches leave out.
func (l *Ledger) Pairs(ctx context.Context, area snapshot.Area, touches []snapshot.Touch, unlisted outline.Prints, owns func(tree.Path) bool) ([]Pair, error) {
	if err := l.load(); err != nil {
		return nil, err
	}
	pairs := make([]Pair, len(touches))
	for i, t := range touches {
		pairs[i] = Pair{Path: t.Path, Head: &touches[i].Head, Covers: t.Covers}
	}
	frozen := area.Base()
	rest, err := l.untouched(area, touches, unlisted, owns)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		pairs = append(pairs, rest...)
		slices.SortFunc(pairs, func(a, b Pair) int { return a.Path.Compare(b.Path) })
		pairs = slices.CompactFunc(pairs, func(a, b Pair) bool { return a.Path == b.Path })
	}
	err = tree.Spread(ctx, len(pairs), func(from, to int) error {
		for i := from; i < to; i++ {
			p := &pairs[i]
			if r := l.find(p.Path); r != nil {
				l.Choose(r, p)
				continue
			}
			p.Base = Nothing
			if frozen == nil {
				continue
			}
			if n, err := frozen.Stat(p.Path); err != nil {
				return err
			} else if n.Exists() {
				p.Base = &n
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return pairs, l.dropAliasBases(pairs)
}

func findTouch(touches []snapshot.Touch, p tree.Path) *snapshot.Touch {
	if i, ok := sort.Find(len(touches), func(i int) int { return p.Compare(touches[i].Path) }); ok {
		return &touches[i]
	}
	return nil
}

// Covered reports whether a touched path above p hides what the base has at p.
func Covered(touches []snapshot.Touch, p tree.Path) bool {
	return p != "/" && coverTest(touches)(p.Dir())
}

// coverTest returns a test for a directory below which the touches hide what the base has. It remembers its answers.
func coverTest(touches []snapshot.Touch) func(dir tree.Path) bool {
	answers := map[tree.Path]bool{}
	var isCovered func(tree.Path) bool
	isCovered = func(dir tree.Path) bool {
		covered, known := answers[dir]
		if known {
			return covered
		}
		t := findTouch(touches, dir)
		if covered = t != nil && t.Covers; !covered && dir != "/" {
			covered = isCovered(dir.Dir())
		}
		answers[dir] = covered
		return covered
	}
	return isCovered
}

// databasesOfLogs returns the untouched main file of each SQLite log that is touched. An overlay lists that file
// by itself, since SQLite opens it for writing.
func databasesOfLogs(head tree.Reader, touches []snapshot.Touch) (databases []Pair, err error) {
	for _, t := range touches {
		main := tree.Path(strings.TrimSuffix(strings.TrimSuffix(string(t.Path), "-wal"), "-journal"))
		if main == t.Path || strings.HasSuffix(string(main), "/") || findTouch(touches, main) != nil {
			continue
		}
		n, err := head.Stat(main)
		if err != nil {
			return nil, err
		}
		if n.Kind == tree.File {
			databases = append(databases, Pair{Path: main, Head: &n})
		}
	}
	return databases, nil
}

// untouched returns the paths that may have changed though no touch names them.
func (l *Ledger) untouched(area snapshot.Area, touches []snapshot.Touch, unlisted outline.Prints, owns func(tree.Path) bool) (rest []Pair, err error) {
	frozen, isCovered := area.Base(), coverTest(touches)
	// On a plain overlay, an addition that no touch names matters only where the real tree is hidden.
	additionsMatter := func(dir tree.Path) bool {
		return !unlisted.Has(dir) && (frozen != nil || isCovered(dir))
	}
	isTouched := make(map[tree.Path]bool, len(touches))
	for i := range touches {
		isTouched[touches[i].Path] = true
	}
	for p, r := range l.all(additionsMatter) {
		if isTouched[p] || !owns(p) {
			continue
		}
		if frozen != nil {
			head, err := area.Head().Stat(p)
			if err != nil {
				return nil, err
			}
			rest = append(rest, Pair{Path: p, Head: &head})
		} else if r.NeedsWhiteout() || isCovered(p.Dir()) || r.goneOnBothSides() {
			rest = append(rest, Pair{Path: p, Head: Nothing})
		}
	}
	if frozen != nil {
		databases, err := databasesOfLogs(area.Head(), touches)
		if err != nil {
			return nil, err
		}
		rest = append(rest, databases...)
	}
	var last tree.Path
	for _, t := range touches {
		alreadyWalked := last != "" && t.Path.In(last)
		if frozen == nil || !t.Covers || alreadyWalked {
			continue
		}
		last = t.Path
		err := tree.Walk(frozen, t.Path, func(p tree.Path, _ tree.Node) error {
			if findTouch(touches, p) == nil {
				rest = append(rest, Pair{Path: p, Head: Nothing})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rest, nil
}
