package screen

import (
	"strings"
	"unicode/utf8"
)

// A kind says what a token is.
type kind uint8

const (
	// ignored is a malformed sequence, or a string that only a particular terminal understands, such as an image.
	ignored kind = iota
	printable
	control
	escape
	csi
	osc
	dcs
)

// A token is a run of text, one control character or one whole escape sequence.
type token struct {
	kind kind
	raw  string
}

// maxSequence bounds an unfinished sequence. The longest useful ones set the clipboard.
const maxSequence = 1 << 20

// tmuxPrefix starts a sequence that tmux is to hand to its own terminal, with each ESC doubled.
const tmuxPrefix = "\x1bPtmux;"

// A splitter cuts a program's output into tokens. The emulator's parser cannot do that: it does not say where a
// sequence ends, and it ends a title at the byte 0x9C, which is part of characters such as ✳.
type splitter struct{ unfinished string }

// split returns the tokens that data completes.
func (s *splitter) split(data []byte) (tokens []token) {
	rest := s.unfinished + string(data)
	for rest != "" {
		k, length := firstToken(rest)
		if length == 0 {
			break
		}
		tokens, rest = append(tokens, token{k, rest[:length]}), rest[length:]
	}
	if s.unfinished = rest; len(rest) > maxSequence {
		s.unfinished = ""
	}
	return tokens
}

func isControl(b byte) bool { return b < ' ' || b == 0x7f }

// firstToken returns a length of 0 if the token is unfinished.
func firstToken(s string) (k kind, length int) {
	switch {
	case !isControl(s[0]):
		return printable, textLength(s)
	case s[0] != '\x1b':
		return control, 1
	case len(s) == 1:
		return ignored, 0
	}
	switch s[1] {
	case '[':
		return untilFinalByte(csi, s, 2, '@')
	case ']':
		return untilTerminator(osc, s)
	case 'P':
		return untilTerminator(dcs, s)
	case '_', '^', 'X', 'k':
		return untilTerminator(ignored, s)
	}
	return untilFinalByte(escape, s, 1, '0')
}

func textLength(s string) (length int) {
	for length < len(s) && !isControl(s[length]) {
		if !utf8.FullRuneInString(s[length:]) {
			break
		}
		_, size := utf8.DecodeRuneInString(s[length:])
		length += size
	}
	return length
}

func untilFinalByte(k kind, s string, start int, lowestFinal byte) (kind, int) {
	for i := start; i < len(s); i++ {
		if s[i] < ' ' || s[i] > '~' {
			return ignored, i
		} else if s[i] >= lowestFinal {
			return k, i + 1
		}
	}
	return k, 0
}

func untilTerminator(k kind, s string) (kind, int) {
	const cancel, substitute = 0x18, 0x1a
	for i := 2; i < len(s); i++ {
		switch {
		case s[i] == '\a' && k == osc:
			return k, i + 1
		case s[i] == cancel || s[i] == substitute:
			return ignored, i + 1
		case s[i] != '\x1b' || i+1 == len(s):
		case s[i+1] == '\\':
			return k, i + 2
		case s[i+1] == '\x1b' && strings.HasPrefix(s, tmuxPrefix):
			i++
		default:
			return ignored, i
		}
	}
	return k, 0
}

// body returns an OSC or DCS sequence without its introducer and terminator.
func (t token) body() string {
	return strings.TrimSuffix(strings.TrimSuffix(t.raw[2:], "\x1b\\"), "\a")
}

// staysOnLine reports whether the token cannot move the cursor to an earlier row, or depend on which row that is.
func (t token) staysOnLine() bool {
	if t.kind == csi {
		return strings.HasSuffix(t.raw, "m") || strings.HasSuffix(t.raw, "K")
	}
	return t.kind == printable || t.raw == "\r" || t.raw == "\t"
}
