package revert

import (
	"bytes"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// respacedBack counts the lines of which the user changed only the spaces, and that result has exactly as
// they were. It is 0 if result also changes the spaces of lines that the user left alone, since that is
// a formatter's work.
func respacedBack(original, edited, result []byte) (count int) {
	edits := replacements(diff.Compare(edited, original))
	for _, change := range replacements(diff.Compare(edited, result)) {
		ofUser := make([]bool, len(change.edited))
		written := bySpacelessText(change.other)
		for _, edit := range touching(edits, change) {
			replaced := bySpacelessText(edit.other)
			for at, end := shared(edit, change); at < end; at++ {
				ofUser[at-change.from] = true
				line := change.edited[at-change.from]
				if isSpacedAsBefore(line, replaced, written) {
					count++
				}
			}
		}
		for i, line := range change.edited {
			if !ofUser[i] && written.respaces(line) {
				return 0
			}
		}
	}
	return count
}

// spacings maps the text of lines without their spaces to the ways in which those lines are spaced.
type spacings map[string]map[string]bool

func bySpacelessText(lines [][]byte) spacings {
	all := spacings{}
	for _, line := range lines {
		key := string(withoutSpace(line))
		if key == "" {
			continue
		} else if all[key] == nil {
			all[key] = map[string]bool{}
		}
		all[key][withoutNewline(line)] = true
	}
	return all
}

// respaces reports whether the lines include this one, but only with other spaces.
func (s spacings) respaces(line []byte) bool {
	ways := s[string(withoutSpace(line))]
	return len(ways) > 0 && !ways[withoutNewline(line)]
}

// isSpacedAsBefore reports whether written has the user's line only in another spacing, which replaced has too.
func isSpacedAsBefore(line []byte, replaced, written spacings) bool {
	if !replaced.respaces(line) || !written.respaces(line) {
		return false
	}
	key := string(withoutSpace(line))
	for way := range written[key] {
		if replaced[key][way] {
			return true
		}
	}
	return false
}

// withoutNewline makes a file's last line the same whether or not an editor has ended it.
func withoutNewline(line []byte) string { return string(bytes.TrimSuffix(line, []byte("\n"))) }
