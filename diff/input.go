package diff

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

const (
	// maxProse is the most text, such as a mail's header and a commit message, before or between the
	// files of a patch.
	maxProse = 4 << 20
	// lookahead holds the two lines that name a file, with the longest paths quoted.
	lookahead = 40 << 10
)

// An input is a patch that is being read, a line at a time.
type input struct {
	r *bufio.Reader
	// number is the line number of the last line taken, and size counts the bytes taken.
	number, size int
	// unfinished is the last line taken, if the input ended before its newline.
	unfinished []byte
	// err is the first failure to read. The input then seems to have ended.
	err error
}

func newInput(r io.Reader) *input {
	in := &input{r: bufio.NewReaderSize(r, 4*lookahead)}
	if bom := "\xef\xbb\xbf"; in.at(bom) {
		_, _ = in.r.Discard(len(bom)) // the bytes are in the buffer
	}
	return in
}

// peek returns the next n bytes, or fewer near the end.
func (in *input) peek(n int) []byte {
	if in.err != nil {
		return nil
	}
	data, err := in.r.Peek(n)
	if !errors.Is(err, io.EOF) {
		in.err = err
	}
	return data
}

func (in *input) at(prefix string) bool { return string(in.peek(len(prefix))) == prefix }

func (in *input) ended() bool { return len(in.peek(1)) == 0 }

// atUnfinishedLine reports whether what is left is a short line with no newline.
func (in *input) atUnfinishedLine() bool {
	const short = 80
	rest := in.peek(short)
	return len(rest) > 0 && len(rest) < short && !bytes.Contains(rest, []byte{'\n'})
}

// line takes the next line, without its newline.
func (in *input) line() []byte { return in.lineUpTo(MaxPatch) }

// lineUpTo is line, but stops reading once it has more than limit bytes.
func (in *input) lineUpTo(limit int) (line []byte) {
	in.number++
	for in.err == nil && len(line) <= limit {
		part, err := in.r.ReadSlice('\n')
		line, in.size = append(line, part...), in.size+len(part)
		switch {
		case in.size > MaxPatch:
			in.err = hint.New("the patch is larger than 1 GiB", "split it into smaller patches")
		case err == nil:
			return line[:len(line)-1]
		case errors.Is(err, io.EOF):
			in.unfinished = line
			return line
		case !errors.Is(err, bufio.ErrBufferFull):
			in.err = err
		}
	}
	return line
}

func errCutShort() error {
	return hint.New("the patch is cut short", "copy or download it again; a whole patch ends with a newline")
}

// cutInside reports whether the input ended inside a line. The line "\ No newline at end of file" is
// complete even without a newline, so it does not count.
func (in *input) cutInside() bool {
	return len(in.unfinished) > 0 && string(bytes.TrimSpace(in.unfinished)) != `\ No newline at end of file`
}

// cutInHeader reports whether the input ended inside what looks like the start of a file or a hunk.
func (in *input) cutInHeader() bool {
	last := string(in.unfinished)
	for _, start := range []string{"diff -", "--- ", "+++ ", "@@ -", "index ", "From "} {
		if last != "" && (strings.HasPrefix(start, last) || strings.HasPrefix(last, start)) {
			return true
		}
	}
	return false
}
