package tui

import (
	"iter"
	"strings"
)

// A query is text to look for. Its lower-case ASCII letters match either case.
type query string

func (q query) in(s string) bool { return strings.Contains(s, string(q)) || indexOf(q, s) >= 0 }

func startsWith[T string | []byte](q query, s T) bool {
	if len(s) < len(q) {
		return false
	}
	for i := range len(q) {
		c := s[i]
		isUpperCaseOfIt := c >= 'A' && c <= 'Z' && c|0x20 == q[i]
		if c != q[i] && !isUpperCaseOfIt {
			return false
		}
	}
	return len(q) > 0
}

func indexOf[T string | []byte](q query, s T) int {
	for i := 0; len(q) > 0 && i+len(q) <= len(s); i++ {
		if s[i]|0x20 == q[0]|0x20 && startsWith(q, s[i:]) {
			return i
		}
	}
	return -1
}

// around yields every index below count once, going round from the one after start.
func around(start, count, direction int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := 1; n <= count && yield((start+count+n*direction)%count); {
			n++
		}
	}
}
