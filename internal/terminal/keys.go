package terminal

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// DetachKey is the key that detaches, as it is shown to users.
const DetachKey = `Ctrl-\`

// A keyFilter looks for the key that detaches in what a user types.
type keyFilter struct {
	// unfinished is the start of a sequence that may be that key.
	unfinished []byte
	inPaste    bool
}

// filter returns the input that is for the program, and whether the key that detaches follows it.
func (f *keyFilter) filter(input []byte) (keys []byte, detach bool) {
	const controlBackslash, maxSequence = 0x1c, 64
	input = append(f.flush(), input...)
	for i, b := range input {
		if b == controlBackslash && !f.inPaste {
			return input[:i], true
		}
		rest, isSequence := bytes.CutPrefix(input[i:], []byte("\x1b["))
		if !isSequence {
			continue
		}
		end := bytes.IndexFunc(rest, func(r rune) bool { return r < '0' || r > ';' })
		if end < 0 && len(rest) < maxSequence {
			f.unfinished = input[i:]
			return input[:i], false
		}
		switch sequence := string(rest[:end+1]); {
		case sequence == "200~" || sequence == "201~":
			f.inPaste = sequence == "200~"
		case !f.inPaste && isDetachSequence(sequence):
			return input[:i], true
		}
	}
	return input, false
}

// flush returns the unfinished sequence, which no more input has followed.
func (f *keyFilter) flush() (keys []byte) {
	keys, f.unfinished = slices.Clone(f.unfinished), nil
	return keys
}

// isDetachSequence reports whether a control sequence, without its introducer, is a press of Ctrl-\ under the
// kitty keyboard protocol or xterm's modifyOtherKeys.
func isDetachSequence(sequence string) bool {
	const backslash, control, locks, release = "92", 4, 64 | 128, "3"
	params, isKitty := strings.CutSuffix(sequence, "u")
	fields := strings.Split(params, ";")
	if !isKitty || len(fields) < 2 {
		return sequence == "27;5;92~"
	}
	modifiers, event, _ := strings.Cut(fields[1], ":")
	bits, _ := strconv.Atoi(modifiers)
	// On another layout, the key's place on a US keyboard is among its alternative codes.
	return slices.Contains(strings.Split(fields[0], ":"), backslash) && (bits-1)&^locks == control && event != release
}
