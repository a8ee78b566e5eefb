package mtime

import (
	"cmp"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A file that lands as a source gets a fresh time, because the user may have built from its earlier version.
// But it may really be a product whose name says nothing, built before the user's later edit of its source.
// That edit is then made newer still, which is right whichever the file is.

// generatedMark matches what generators write at the top of their output.
var generatedMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`DO NOT EDIT|(?i)@generated|(auto|automatically)[- ]?generated|generated (by|from|automatically)`)
})

// markedBytes is how far into a file generatedMark is looked for.
const markedBytes = 512

// A depth says how far along a build a file probably is. A file may be built from any that is less deep.
type depth struct {
	kind depthKind
	// was is the mtime that the real file had before either side wrote it. A build leaves a product newer than
	// its sources, so this orders the files whose kind is the same.
	was int64
}

type depthKind uint8

const (
	handWritten depthKind = iota
	undecided
	generated
)

func (d depth) compare(other depth) int {
	return cmp.Or(cmp.Compare(d.kind, other.kind), cmp.Compare(d.was, other.was))
}

// depthOf returns the depth of the file n at p, which is not known to be a product.
func (r *Roles) depthOf(p tree.Path, n *tree.Node, was int64) depth {
	_, ignored := r.ignored.Top(p, false)
	switch {
	case ignored || hasGeneratedMark(n):
		return depth{generated, was}
	case IsSourceName(p.Base()):
		return depth{kind: handWritten}
	case !p.Below(r.workspace):
		return depth{generated, was}
	}
	return depth{undecided, was}
}

// isHiddenOutside reports whether p is outside the workspace, and has a name that starts with a dot among those that
// it does not share with the workspace.
func (r *Roles) isHiddenOutside(p tree.Path) bool {
	if p.In(r.workspace) {
		return false
	}
	for ; !r.workspace.In(p); p = p.Dir() {
		if strings.HasPrefix(p.Base(), ".") {
			return true
		}
	}
	return false
}

func hasGeneratedMark(n *tree.Node) bool {
	content, err := n.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	start, _ := io.ReadAll(io.NewSectionReader(content, 0, markedBytes))
	return generatedMark().Match(start)
}

// A link is a file in a chain of builds: one that lands as a source, or a real one that the user has edited.
type link struct {
	depth depth
	// written is when the session or the user wrote the file.
	written int64
	// lands is the version that lands. If it is nil, the file is the user's, and touch names it.
	lands *tree.Node
	touch Touch
}

// chain returns the files that land as sources together with the user's edits that one of them may have been
// built without, in the order in which they must get their times: what may be built from a file comes
// before that file. It is nil if there is no such edit. It must be called before any time is changed.
func (l Landing) chain(g groups) []link {
	var links []link
	for _, e := range g.sourceEdits {
		// Most commands write a setting or a history somewhere. Without a sign of a build, those are no products.
		isSetting := !g.builds.hasProduct && l.Roles.isHiddenOutside(e.Path)
		if e.New.Kind == tree.File && !isSetting {
			links = append(links, link{depth: l.Roles.depthOf(e.Path, &e.New, e.Old.Mtime), written: l.builtAt(&e.New), lands: &e.New})
		}
	}
	doubtful := slices.DeleteFunc(slices.Clone(links), func(k link) bool { return k.depth.kind == handWritten })
	if len(doubtful) == 0 {
		return nil
	}
	slices.SortFunc(doubtful, func(a, b link) int { return cmp.Compare(a.written, b.written) })
	// From here on, each one's depth is the greatest among those written up to it.
	for i := 1; i < len(doubtful); i++ {
		doubtful[i].depth = slices.MaxFunc([]depth{doubtful[i-1].depth, doubtful[i].depth}, depth.compare)
	}
	landing := len(links)
	l.Roles.eachEdit(doubtful[0].written, maxSearched, l.skipsEdit, func(p tree.Path, n *tree.Node) {
		before, _ := slices.BinarySearchFunc(doubtful, n.Mtime, func(k link, at int64) int { return cmp.Compare(k.written, at) })
		if d := l.Roles.depthOf(p, n, l.originalMtime(p)); d.compare(doubtful[before-1].depth) < 0 {
			links = append(links, link{depth: d, written: n.Mtime, touch: Touch{Path: p, Stamp: n.Stamp()}})
		}
	})
	if len(links) == landing {
		return nil
	}
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Or(b.depth.compare(a.depth), cmp.Compare(a.written, b.written)) })
	return links
}

// builtAt returns the time after which a version that lands cannot have seen the user's edits.
func (l Landing) builtAt(n *tree.Node) int64 {
	if l.Frozen {
		return l.Began
	}
	return max(n.Mtime, l.Began)
}

// originalMtime returns the mtime that a real file had when the session began. A file that is new or unknown
// counts as the latest, since it may be the first product of a build.
func (l Landing) originalMtime(p tree.Path) int64 {
	if was := l.Original(p); was.Mtime != 0 {
		return was.Mtime
	}
	return math.MaxInt64
}

// retimeChain gives links times after start, in their order. It returns the touches for the user's files, and
// the last time.
func retimeChain(links []link, start int64) (touches []Touch, last int64) {
	for i, k := range links {
		if start += step; i == 0 || k.depth.kind != links[i-1].depth.kind {
			start += gap
		}
		if k.lands != nil {
			k.lands.Mtime = start
		} else {
			k.touch.Mtime = start
			touches = append(touches, k.touch)
		}
	}
	return touches, start
}
