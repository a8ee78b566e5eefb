package session

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/state"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A filter applies the Paths and globs of a Selection. It notes which of the Paths have matched, so that unmatched
// can report a mistyped one afterwards.
type filter struct {
	workspace        *state.Workspace
	named            []string
	paths            map[tree.Path]int
	matched          []bool
	include, exclude globs
	// none means that the selection is only of hunks and picks.
	none bool
}

func newFilter(w *state.Workspace, sel Selection) (*filter, error) {
	f := &filter{workspace: w, named: sel.Paths, paths: map[tree.Path]int{}, matched: make([]bool, len(sel.Paths))}
	f.none = len(sel.Paths)+len(sel.Include) == 0 && (len(sel.Hunks) > 0 || sel.Picks != nil)
	for i, path := range sel.Paths {
		if path == "" {
			return nil, hint.New("an empty path names nothing", "use . for the whole workspace")
		}
		if first, ok := f.paths[w.AbsPath(path)]; ok && first != i {
			f.matched[i] = true
		} else {
			f.paths[w.AbsPath(path)] = i
		}
	}
	var err error
	if f.include, err = compileGlobs(sel.Include); err == nil {
		f.exclude, err = compileGlobs(sel.Exclude)
	}
	return f, err
}

// globs are read as the lines of a .gitignore are: the last one that matches decides.
type globs []glob

type glob struct {
	gitrepo.Matcher
	negated bool
}

func compileGlobs(patterns []string) (all globs, err error) {
	for _, pattern := range patterns {
		var g glob
		if pattern, g.negated = strings.CutPrefix(pattern, "!"); g.negated && all == nil {
			return nil, hint.New(fmt.Sprintf("the glob %q has none before it to make an exception to", "!"+pattern), `for a name that begins with !, write \!`)
		}
		if g.Matcher, err = gitrepo.Pattern(pattern); err != nil {
			return nil, err
		}
		all = append(all, g)
	}
	return all, nil
}

func (all globs) match(rel string, isDir bool) bool {
	for _, g := range slices.Backward(all) {
		if g.Match(rel, isDir) {
			return !g.negated
		}
	}
	return false
}

func (f *filter) match(p tree.Path, isDir bool) bool {
	return f.names(p) && !f.none && f.passesGlobs(p, isDir)
}

// names reports whether the filter has no paths, or one that p is in. It notes which paths have matched.
func (f *filter) names(p tree.Path) bool {
	named := len(f.paths) == 0
	for at := p; len(f.paths) > 0; at = at.Dir() {
		if i, ok := f.paths[at]; ok {
			named, f.matched[i] = true, true
		}
		if at == "/" {
			break
		}
	}
	return named
}

func (f *filter) passesGlobs(p tree.Path, isDir bool) bool {
	rel := strings.TrimPrefix(f.workspace.DisplayPath(p), "/")
	return (f.include == nil || f.include.match(rel, isDir)) && !f.exclude.match(rel, isDir)
}

// unmatched returns an error for the first of the paths that nothing has matched.
func (f *filter) unmatched() error {
	i := slices.Index(f.matched, false)
	if i < 0 {
		return nil
	}
	next := "`wouldbe status` lists the changes"
	if strings.ContainsAny(filepath.Base(f.named[i]), "*?[") {
		next = "paths are literal; for a glob, use --include"
	}
	return hint.OfKind(ErrNotFound, fmt.Sprintf("%s has no change", text.Quote(f.workspace.DisplayPath(f.workspace.AbsPath(f.named[i])))), next)
}

// Filter returns the review with only the changes that sel's paths and globs name.
func (r *Review) Filter(sel Selection) (*Review, error) {
	f, err := newFilter(r.workspace, sel)
	if err != nil {
		return nil, err
	}
	some := *r
	some.Changes = slices.DeleteFunc(slices.Clone(r.Changes), func(c *Change) bool {
		from := c.from != nil && f.match(c.from.Path, false)
		isDir := c.repo != nil || c.Before().IsDir() || c.After().IsDir()
		return !f.match(r.workspace.AbsPath(c.Path), isDir) && !from
	})
	return &some, f.unmatched()
}
