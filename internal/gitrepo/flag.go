package gitrepo

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	flagHook       = "git runs this hook"
	flagConfig     = "git configuration can name programs to run"
	flagAttributes = "git attributes choose filters to run"
	flagPointer    = "tells git whose configuration and hooks to use"
)

// Flag returns why a change to p could make git run a program, or "".
func (f *Finder) Flag(p tree.Path) string {
	gitDir, c := f.locate(p)
	if c != programSource {
		if gitDir == "" {
			return Flag(p)
		}
		return ""
	}
	rel := "/" + p.Rel(gitDir)
	switch {
	case p == gitDir || p.Base() == "commondir":
		return flagPointer
	case strings.Contains(rel+"/", "/hooks/"):
		return flagHook
	case strings.Contains(rel+"/", "/info/"):
		return flagAttributes
	}
	return flagConfig
}

// Flag is like Finder.Flag, but goes by the path's name alone. It therefore misses repositories that are
// not called ".git".
func Flag(p tree.Path) string {
	s, name := string(p), p.Base()
	if !strings.Contains(s, "git") && !strings.Contains(s, "/.husky/") {
		return ""
	}
	_, inner, inside := strings.Cut(s, "/.git/")
	inner = "/" + inner
	switch {
	case name == ".git", inner == "/commondir":
		return flagPointer
	case strings.Contains(inner, "/refs/"):
		return ""
	case name == ".gitconfig", name == ".gitmodules", strings.HasSuffix(s, "/.config/git/config"),
		inside && (name == "config" || name == "config.worktree"):
		return flagConfig
	case name == ".gitattributes", strings.HasSuffix(s, "/.config/git/attributes"), strings.HasSuffix(inner, "/info/attributes"):
		return flagAttributes
	case strings.Contains(inner, "/hooks/") && !strings.HasSuffix(name, ".sample"),
		strings.Contains(s, "/.githooks/"), strings.Contains(s, "/.husky/"):
		return flagHook
	}
	return ""
}
