package screen

import "strings"

// These bound the scrollback.
const (
	maxHistoryRows  = 10_000
	maxHistoryBytes = 4 << 20
)

// A history holds the rows that have scrolled off the main screen. It keeps them rendered, since the emulator's
// own scrollback takes over 100 bytes a character.
type history struct {
	// rows each end with CR LF, unless the line goes on in the next row.
	rows  []string
	bytes int
	// added counts every row so far, and erasures the times that the program has erased the scrollback.
	added, erasures int
}

func (h *history) add(r row) {
	rendered := r.cells.Render() + either(r.wraps, "", "\r\n")
	h.rows, h.bytes, h.added = append(h.rows, rendered), h.bytes+len(rendered), h.added+1
	for len(h.rows) > maxHistoryRows || h.bytes > maxHistoryBytes {
		h.bytes -= len(h.rows[0])
		h.rows[0], h.rows = "", h.rows[1:]
	}
}

func (h *history) erase() { *h = history{added: h.added, erasures: h.erasures + 1} }

// since returns the rows that are left of those after the first seen.
func (h *history) since(seen int) string {
	return strings.Join(h.rows[max(0, len(h.rows)-(h.added-seen)):], "")
}
