package gitrepo

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Matcher is one gitignore-style pattern.
type Matcher struct {
	glob     string
	anchored bool // matched against the whole path, not the last name
	dirOnly  bool
	// Most patterns are a name or "*.ext", and need no glob matching.
	literal, suffix bool
}

// Pattern compiles a gitignore-style glob. A glob with no slash before its last character matches at any
// depth. A glob that ends in a slash matches only directories.
func Pattern(glob string) (Matcher, error) {
	var m Matcher
	rest, dirOnly := strings.CutSuffix(glob, "/")
	m.dirOnly, m.anchored = dirOnly, strings.Contains(rest, "/")
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, "./"), "/")
	const special = `*?[\`
	switch {
	case rest == "":
		return m, fmt.Errorf("the glob %q matches nothing", glob)
	case !strings.ContainsAny(rest, special):
		m.glob, m.literal = rest, true
	case !m.anchored && rest[0] == '*' && !strings.ContainsAny(rest[1:], special):
		m.glob, m.suffix = rest[1:], true
	default:
		m.glob = toDoublestar(rest)
		if !doublestar.ValidatePattern(m.glob) {
			return m, fmt.Errorf("the glob %q is malformed", glob)
		}
	}
	return m, nil
}

// toDoublestar translates a glob from git's syntax to that of the doublestar package. Git has POSIX
// classes and no braces, and its "dir/**" does not match dir itself.
func toDoublestar(glob string) string {
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	if !strings.ContainsAny(glob, "{}:") {
		return glob
	}
	return strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:digit:]", "0-9", "[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9", "[:upper:]", "A-Z", "[:lower:]", "a-z",
		"[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t\r\n", "[:blank:]", " \t").Replace(glob)
}

// Match reports whether the pattern matches the relative path or a directory above it.
func (m Matcher) Match(rel string, isDir bool) bool {
	for !m.matchOne(rel, isDir) {
		i := strings.LastIndexByte(rel, '/')
		if i <= 0 {
			return false
		}
		rel, isDir = rel[:i], true
	}
	return true
}

func (m Matcher) matchOne(rel string, isDir bool) bool {
	if m.dirOnly && !isDir {
		return false
	}
	if !m.anchored {
		rel = rel[strings.LastIndexByte(rel, '/')+1:]
	}
	switch {
	case m.literal:
		return rel == m.glob
	case m.suffix:
		return strings.HasSuffix(rel, m.glob)
	}
	return doublestar.MatchUnvalidated(m.glob, rel)
}
