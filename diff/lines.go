package diff

import "bytes"

// lines is a text cut after each newline.
type lines struct {
	data  []byte
	start []int // where each line starts, then len(data)
}

func splitLines(data []byte) lines {
	start := make([]int, 1, bytes.Count(data, []byte{'\n'})+2)
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		start = append(start, end)
	}
	return lines{data, start}
}

func (l lines) len() int { return len(l.start) - 1 }

// at returns line i with its ending.
func (l lines) at(i int) []byte { return l.span(i, i+1) }

func (l lines) span(from, to int) []byte {
	return l.data[l.start[from]:l.start[to]:l.start[to]]
}

func (l lines) withoutSpace() lines {
	out := lines{make([]byte, 0, len(l.data)), make([]int, 1, len(l.start))}
	for i := range l.len() {
		for _, c := range l.at(i) {
			if !isSpace(c) {
				out.data = append(out.data, c)
			}
		}
		out.start = append(out.start, len(out.data))
	}
	return out
}

func isSpace(c byte) bool {
	switch c {
	case ' ', '\t', '\r', '\n':
		return true
	}
	return false
}

// lineEnding returns the ending of the first line of the first text that has one.
func lineEnding(texts ...[]byte) string {
	for _, data := range texts {
		if i := bytes.IndexByte(data, '\n'); i > 0 && data[i-1] == '\r' {
			return "\r\n"
		} else if i >= 0 {
			break
		}
	}
	return "\n"
}

// appendLines adds whole lines to out. A last line without an ending gains one when something
// follows it, so that two lines never run together.
func appendLines(out, more []byte, ending string) []byte {
	if len(out) > 0 && len(more) > 0 && out[len(out)-1] != '\n' {
		out = append(out, ending...)
	}
	return append(out, more...)
}
