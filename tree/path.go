// Package tree describes filesystem entries, and reads and writes them by descriptor without ever
// following a symlink. Names are bytes: they need not be UTF-8.
package tree

import (
	"cmp"
	"strings"
)

// A Path is absolute and clean.
type Path string

// Join appends a relative, clean path.
func (p Path) Join(rel string) Path {
	switch {
	case rel == "" || rel == ".":
		return p
	case p == "/":
		return Path("/" + rel)
	}
	return p + "/" + Path(rel)
}

// Dir returns the parent. The root is its own parent.
func (p Path) Dir() Path { return p[:max(1, strings.LastIndexByte(string(p), '/'))] }

// Base returns the last name, or "." for the root.
func (p Path) Base() string {
	if p == "/" {
		return "."
	}
	return string(p[strings.LastIndexByte(string(p), '/')+1:])
}

// In reports whether p is dir or lies below it.
func (p Path) In(dir Path) bool {
	if !strings.HasPrefix(string(p), string(dir)) {
		return false
	}
	return len(p) == len(dir) || dir == "/" || p[len(dir)] == '/'
}

// Below reports whether p lies strictly below dir.
func (p Path) Below(dir Path) bool { return p != dir && p.In(dir) }

// Rel returns p relative to dir, which it must be in; "." if they are equal.
func (p Path) Rel(dir Path) string {
	if p == dir {
		return "."
	}
	return strings.TrimPrefix(string(p[len(dir):]), "/")
}

// Compare orders paths as a walk meets them: a directory, then all that is below it.
func (p Path) Compare(q Path) int {
	// Paths that are compared mostly share a long start.
	for len(p) >= 256 && len(q) >= 256 && p[:256] == q[:256] {
		p, q = p[256:], q[256:]
	}
	for len(p) >= 8 && len(q) >= 8 && p[:8] == q[:8] {
		p, q = p[8:], q[8:]
	}
	for i := range min(len(p), len(q)) {
		switch {
		case p[i] == q[i]:
			continue
		case p[i] == '/':
			return -1
		case q[i] == '/':
			return 1
		}
		return cmp.Compare(p[i], q[i])
	}
	return cmp.Compare(len(p), len(q))
}
