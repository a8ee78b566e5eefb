package change

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
)

// A HistoryFormat says how a shell, an editor, a pager or a REPL stores what was typed in it.
type HistoryFormat uint8

// The formats.
const (
	NoHistory HistoryFormat = iota
	// ListHistory is text to which each new entry is appended.
	ListHistory
	// OpaqueHistory is any other, such as a database or a file with sections.
	OpaqueHistory
)

// mergeHistory decides a history that both sides have changed. The real file keeps all that it has,
// and gains the session's new entries if the history's format allows.
func (c *Change) mergeHistory(p base.Pair) verdict {
	if c.History != ListHistory {
		return nothingToDo
	}
	live, liveOK := Text(c.Live)
	head, headOK := Text(c.Head)
	if !liveOK || !headOK {
		return nothingToDo
	}
	var added []string
	if before, ok := Text(c.Base); ok && !p.Unknown {
		added = newEntries(historyEntries(before), historyEntries(head))
	} else {
		added = unseenEntries(historyEntries(live), historyEntries(head))
	}
	if len(added) == 0 {
		return nothingToDo
	}
	result := c.Live.WithBytes([]byte(withLineEnd(string(live), "\n") + withLineEnd(strings.Join(added, ""), "\n")))
	c.Result = &result
	return pending
}

// withLineEnd ends the last line of a text, if it has one that is not ended.
func withLineEnd(text, ending string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + ending
}

// historyEntries splits a history so that no command is parted from its time or its later lines.
func historyEntries(data []byte) (entries []string) {
	fish := bytes.HasPrefix(data, []byte("- cmd: "))
	var entry strings.Builder
	var previous string
	for line := range strings.Lines(string(data)) {
		continues := strings.HasSuffix(previous, "\\\n") || isBashTime(previous)
		if fish {
			continues = strings.HasPrefix(line, " ")
		}
		if !continues && entry.Len() > 0 {
			entries = append(entries, entry.String())
			entry.Reset()
		}
		entry.WriteString(line)
		previous = line
	}
	if entry.Len() > 0 {
		entries = append(entries, withLineEnd(entry.String(), "\n"))
	}
	return entries
}

func isBashTime(line string) bool {
	digits, ok := strings.CutPrefix(strings.TrimSpace(line), "#")
	return ok && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// newEntries returns what was appended to before to make after. A history that has reached its limit
// also loses its oldest entries.
func newEntries(before, after []string) []string {
	for lost := range before {
		kept := before[lost:]
		if len(kept) <= len(after) && slices.Equal(kept, after[:len(kept)]) {
			return after[len(kept):]
		}
	}
	return unseenEntries(before, after)
}

// unseenEntries returns the entries at the end of after that known does not have. Earlier ones may be
// missing from known because the user deleted them.
func unseenEntries(known, after []string) []string {
	seen := map[string]bool{}
	for _, entry := range known {
		seen[entry] = true
	}
	start := len(after)
	for start > 0 && !seen[after[start-1]] {
		start--
	}
	return after[start:]
}
