package tui

import (
	"bytes"
	"errors"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

const editGuide = `# To keep a '-' line, make its mark a space. To leave out a '+' line, delete it.
# You may change and add '+' lines. Lines that start with # are ignored.
# What you leave is committed. The session keeps its own version, so any difference stays pending.
# Delete everything to leave the hunk undecided.
`

// edit lets the user rewrite a hunk, and reports whether that answered the question.
func (p *prompt) edit(q *question) bool {
	var patch bytes.Buffer
	if p.err = errors.Join(p.err, diff.WriteHunk(&patch, q.Hunk, diff.PatchOptions{}), p.out.Flush()); p.err != nil {
		return false
	}
	want, _ := sidesOf(q.Hunk)
	for text := append(patch.Bytes(), editGuide...); ; {
		var err error
		if text, err = p.source.EditText(p.ctx, p.terminal, "hunk.diff", text); err != nil {
			p.print(style{fg: palette | 1}, err.Error(), "\n")
			return false
		}
		before, after, ok := parseHunk(text)
		if ok && len(before)+len(after) == 0 {
			return false
		}
		if ok && slices.EqualFunc(before, want, bytes.Equal) {
			q.answer, q.edited = 'e', after
			return true
		}
		if letter, _ := p.ask("The edited hunk does not fit the real file. Edit it again", "yn"); letter != 'y' {
			return false
		}
	}
}

func sidesOf(h diff.Hunk) (before, after [][]byte) {
	for line := range h.Lines() {
		if line.Kind != diff.Added {
			before = append(before, line.Text)
		}
		if line.Kind != diff.Deleted {
			after = append(after, line.Text)
		}
	}
	return before, after
}

// parseHunk reads a hunk that the user has edited. The header is ignored, and an editor may
// have trimmed the leading space of an empty line.
func parseHunk(text []byte) (before, after [][]byte, ok bool) {
	lines := linesOf(text)
	for i, line := range lines {
		sign, rest := line[0], line[1:]
		if len(bytes.TrimRight(line, "\r\n")) == 0 {
			sign, rest = ' ', line
		}
		if i+1 < len(lines) && lines[i+1][0] == '\\' {
			rest = bytes.TrimSuffix(rest, []byte{'\n'})
		}
		switch sign {
		case ' ':
			before, after = append(before, rest), append(after, rest)
		case '-':
			before = append(before, rest)
		case '+':
			after = append(after, rest)
		case '#', '@', '\\':
		default:
			return nil, nil, false
		}
	}
	return before, after, true
}

// splice returns lines with the accepted and the edited hunks applied.
func splice(lines [][]byte, questions []question) []byte {
	var out [][]byte
	done := 0
	for _, q := range questions {
		_, after := sidesOf(q.Hunk)
		if q.answer == 'e' {
			after = q.edited
		} else if q.answer != 'y' {
			continue
		}
		from := q.OldStart - min(q.OldLines, 1)
		out, done = append(append(out, lines[done:from]...), after...), from+q.OldLines
	}
	out = append(out, lines[done:]...)
	var text []byte
	for _, line := range out {
		if len(text) > 0 && text[len(text)-1] != '\n' { // The line that ended the file now needs a newline.
			text = append(text, '\n')
		}
		text = append(text, line...)
	}
	return text
}
