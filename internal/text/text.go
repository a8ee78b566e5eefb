// Package text turns untrusted names and plain numbers into words that are safe on a terminal.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unsafe reports whether a terminal could act on r, or reorder or hide text because of it.
func Unsafe(r rune) bool {
	switch r {
	case '\u2028', '\u2029': // line and paragraph separators
		return true
	case '\u200b', '\u2060', '\ufeff': // characters of zero width
		return true
	}
	invisibleTag := r >= 0xe0000 && r <= 0xe007f
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || invisibleTag
}

// Escape shows control characters, bidirectional marks and invalid UTF-8 as Go-style escapes.
func Escape(s string) string { return escape(s, "") }

// EscapeLines is Escape for running text: it keeps newlines and tabs.
func EscapeLines(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	var b strings.Builder
	done := 0
	for i := 0; i < len(s); {
		if s[i] >= ' ' && s[i] < 0x7f {
			i++
			continue
		}
		r, n := utf8.DecodeRuneInString(s[i:])
		invalid := r == utf8.RuneError && n == 1
		if invalid || Unsafe(r) && !strings.ContainsRune(keep, r) {
			quoted := strconv.QuoteToASCII(s[i : i+n])
			b.WriteString(s[done:i])
			b.WriteString(quoted[1 : len(quoted)-1])
			done = i + n
		}
		i += n
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}

// Quote quotes a path as git does by default: in double quotes with C escapes if it holds a
// control character, a quote, a backslash or a byte outside ASCII.
func Quote(path string) string {
	special := func(c byte) bool {
		printable := c >= ' ' && c < 0x7f
		return !printable || c == '"' || c == '\\'
	}
	if !strings.ContainsFunc(path, func(r rune) bool { return r > 0x7f || special(byte(r)) }) {
		return path
	}
	b := []byte{'"'}
	for _, c := range []byte(path) {
		if i := strings.IndexByte("\a\b\t\n\v\f\r\"\\", c); i >= 0 {
			b = append(b, '\\', "abtnvfr\"\\"[i])
		} else if special(c) {
			b = fmt.Appendf(b, "\\%03o", c)
		} else {
			b = append(b, c)
		}
	}
	return string(append(b, '"'))
}

// Size writes a byte count in decimal units, as "1.5 MB".
func Size(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	value, unit := float64(bytes)/1000, 0
	for value >= 999.95 {
		value /= 1000
		unit++
	}
	return fmt.Sprintf("%.1f %cB", value, "kMGTPE"[unit])
}

// Count writes "1 file" or "3,000 files". The noun must form its plural with s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number writes 3000 as "3,000".
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Command writes a command for people, on one short line.
func Command(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; arg == "" || strings.ContainsAny(arg, " \t\n'\"") {
			words[i] = "'" + strings.Join(strings.Fields(arg), " ") + "'"
		}
	}
	line := []rune(strings.Join(words, " "))
	if len(line) > 60 {
		line = append(line[:57], '.', '.', '.')
	}
	return string(line)
}

// FoldCase returns a form of a name or path that is the same for all spellings which differ only by case.
func FoldCase[S ~string](s S) string { return strings.ToLower(strings.ToUpper(string(s))) }
