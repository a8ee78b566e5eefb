package diff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// maxSearch bounds, in bytes compared, the search for the hunks of one file that have moved.
const maxSearch = 1 << 30

// Apply returns old with the patch applied. The lines of each hunk must match exactly, though they
// may have moved. For a new file old must be empty, and for a deleted one the result is.
func (f FilePatch) Apply(old []byte) ([]byte, error) {
	new, err := f.apply(old)
	if err == nil && f.NewPath == "" && len(new) > 0 {
		err = errors.New("it has content that the patch, which deletes it, does not")
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s: %w", text.Quote(cmp.Or(f.OldPath, f.NewPath)), err),
			"start from the version that the patch was made against")
	}
	return new, nil
}

func (f FilePatch) apply(old []byte) ([]byte, error) {
	if f.OldPath == "" && len(old) > 0 {
		return nil, errors.New("the patch adds it, but it exists")
	}
	if f.binary != nil {
		// A binary patch has no context. The old content's name stands in for it.
		if f.OldPath != "" && (f.oldID == "" || !strings.HasPrefix(blobID(Side{Mode: modeRegular, Data: old}), f.oldID)) {
			return nil, errors.New("it is not the binary file that the patch changes")
		}
		return f.binary.apply(old)
	}
	s := search{text: splitLines(old), budget: maxSearch}
	out, done, offset := make([]byte, 0, len(old)), 0, 0
	for n, h := range f.hunks {
		at, count, ok := s.find(h, done, h.skip+offset)
		if !ok {
			return nil, fmt.Errorf("hunk %d does not match the file", n+1)
		}
		out = appendLines(appendLines(out, s.text.span(done, at), "\n"), h.new, "\n")
		done, offset = at+count, at-h.skip
	}
	return appendLines(out, s.text.span(done, s.text.len()), "\n"), nil
}

type search struct {
	text   lines
	budget int
}

// find returns the line at or after from, and nearest to want, where h's count old lines are.
func (s *search) find(h patchHunk, from, want int) (at, count int, ok bool) {
	count = splitLines(h.old).len()
	last := s.text.len() - count
	matches := func(at int) bool {
		if at < from || at > last {
			return false
		}
		s.budget -= 8 + min(len(h.old), len(s.text.span(at, at+count)))
		return bytes.Equal(s.text.span(at, at+count), h.old)
	}
	switch {
	case h.atEnd && h.skip == 0:
		return 0, count, last == 0 && matches(0)
	case h.atEnd:
		return last, count, matches(last)
	case count == 0:
		return want, 0, matches(want)
	}
	want = max(min(want, last), from)
	for d := 0; want-d >= from || want+d <= last; d++ {
		if d > 0 && s.budget <= 0 {
			break // the expected place is always tried, but the search around it is bounded
		}
		if matches(want + d) {
			return want + d, count, true
		}
		if matches(want - d) {
			return want - d, count, true
		}
	}
	return 0, 0, false
}
