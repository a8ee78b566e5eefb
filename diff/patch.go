package diff

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// The parts of a git mode.
const (
	typeMask    = 0o170000
	modeRegular = 0o100644
	modeSymlink = 0o120000
	modeGitlink = 0o160000
)

// A Side is one version of a file.
type Side struct {
	// Path is relative and separated by slashes. An absent side may leave it empty.
	Path string
	// Mode is a git mode: 0o100644, 0o100755 or 0o120000. It is 0 if the file is absent. A submodule has
	// 0o160000, and the line "Subproject commit ID" as its Data.
	Mode uint32
	// Data is the content, or a symlink's target.
	Data []byte
}

// PatchOptions says how to write a patch.
type PatchOptions struct {
	// Context is the number of unchanged lines around each change. git's default is 3.
	Context int
	// Binary writes the content of binary files, instead of a line saying that they differ.
	Binary bool
	// Color adds ANSI colours.
	Color bool
	// Escape shows control characters as text. It is for a terminal: the patch may no longer apply.
	Escape bool
}

// WritePatch writes the change to one file in git's format, or nothing if there is none.
func WritePatch(w io.Writer, old, new Side, opts PatchOptions) error {
	p := patchWriter{w: w, PatchOptions: opts}
	if old.Mode != 0 && new.Mode != 0 && old.Mode&typeMask != new.Mode&typeMask {
		p.file(old, Side{})
		p.file(Side{}, new)
	} else {
		p.file(old, new)
	}
	p.flush()
	return p.err
}

// WriteHunk writes one hunk as WritePatch does.
func WriteHunk(w io.Writer, h Hunk, opts PatchOptions) error {
	p := patchWriter{w: w, PatchOptions: opts}
	p.hunk(h)
	p.flush()
	return p.err
}

const (
	bold  = "\x1b[1m"
	red   = "\x1b[31m"
	green = "\x1b[32m"
	cyan  = "\x1b[36m"
	reset = "\x1b[m"
)

type patchWriter struct {
	PatchOptions
	w   io.Writer
	buf []byte
	err error
}

func (p *patchWriter) flush() {
	if p.err == nil && len(p.buf) > 0 {
		_, p.err = p.w.Write(p.buf)
	}
	p.buf = p.buf[:0]
}

func (p *patchWriter) endLine() {
	if p.buf = append(p.buf, '\n'); len(p.buf) >= 64<<10 {
		p.flush()
	}
}

func (p *patchWriter) style(code string) {
	if p.Color {
		p.buf = append(p.buf, code...)
	}
}

func (p *patchWriter) content(data []byte) {
	if p.Escape {
		p.buf = append(p.buf, text.EscapeLines(string(data))...)
	} else {
		p.buf = append(p.buf, data...)
	}
}

func (p *patchWriter) headerf(format string, args ...any) {
	p.style(bold)
	p.buf = fmt.Appendf(p.buf, format, args...)
	p.style(reset)
	p.endLine()
}

func (p *patchWriter) file(old, new Side) {
	if old.Mode == 0 {
		old = Side{Path: new.Path}
	}
	if new.Mode == 0 {
		new = Side{Path: old.Path}
	}
	same := bytes.Equal(old.Data, new.Data)
	if same && old.Mode == new.Mode && old.Path == new.Path {
		return
	}
	var f *File
	if !same && IsText(old.Data) && IsText(new.Data) {
		f = Compare(old.Data, new.Data)
	}
	p.headerf("diff --git %s %s", text.Quote("a/"+old.Path), text.Quote("b/"+new.Path))
	switch {
	case old.Mode == 0:
		p.headerf("new file mode %06o", new.Mode)
	case new.Mode == 0:
		p.headerf("deleted file mode %06o", old.Mode)
	case old.Mode != new.Mode:
		p.headerf("old mode %06o", old.Mode)
		p.headerf("new mode %06o", new.Mode)
	}
	if old.Path != new.Path {
		if same {
			p.headerf("similarity index 100%%")
		} else if f != nil {
			p.headerf("similarity index %d%%", f.similarity())
		}
		p.headerf("rename from %s", text.Quote(old.Path))
		p.headerf("rename to %s", text.Quote(new.Path))
	}
	if same && old.Mode != 0 && new.Mode != 0 {
		return
	}
	p.index(old, new, p.Binary && f == nil && !same)
	switch {
	case same:
	case f != nil:
		p.headerf("--- %s", tabAfterSpace(label("a/", old)))
		p.headerf("+++ %s", tabAfterSpace(label("b/", new)))
		for _, h := range f.Hunks(p.Context) {
			p.hunk(h)
		}
	case p.Binary:
		p.buf = append(p.buf, binaryHeader+"\n"...)
		p.literal(new.Data)
		p.literal(old.Data)
	default:
		p.buf = fmt.Appendf(p.buf, "Binary files %s and %s differ\n", label("a/", old), label("b/", new))
	}
}

// similarity is the percentage of the larger text that is unchanged.
func (f *File) similarity() int {
	kept := len(f.old.data)
	for _, e := range f.edits {
		kept -= len(f.old.span(e.a0, e.a1))
	}
	return kept * 100 / max(len(f.old.data), len(f.new.data))
}

func (p *patchWriter) index(old, new Side, full bool) {
	from, to := blobID(old), blobID(new)
	if !full {
		from, to = from[:7], to[:7]
	}
	if old.Mode == new.Mode {
		p.headerf("index %s..%s %06o", from, to, old.Mode)
	} else {
		p.headerf("index %s..%s", from, to)
	}
}

// blobID is git's name for the content.
func blobID(s Side) string {
	if s.Mode == 0 {
		return strings.Repeat("0", 2*sha1.Size)
	}
	if id, ok := bytes.CutPrefix(s.Data, []byte("Subproject commit ")); ok && s.Mode == modeGitlink && len(id) > 2*sha1.Size {
		return string(bytes.TrimSpace(id))
	}
	h := sha1.New()
	h.Write(fmt.Appendf(nil, "blob %d\x00", len(s.Data)))
	h.Write(s.Data)
	return hex.EncodeToString(h.Sum(nil))
}

func label(prefix string, s Side) string {
	if s.Mode == 0 {
		return devNull
	}
	return text.Quote(prefix + s.Path)
}

const devNull = "/dev/null"

// tabAfterSpace marks the end of a name that has spaces, which patch(1) would otherwise cut short.
func tabAfterSpace(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

func (p *patchWriter) hunk(h Hunk) {
	p.style(cyan)
	p.buf = append(p.buf, h.Header()...)
	p.style(reset)
	if len(h.Heading) > 0 {
		p.buf = append(p.buf, ' ')
		p.content(h.Heading)
	}
	p.endLine()
	for line := range h.Lines() {
		switch line.Kind {
		case Added:
			p.style(green)
		case Deleted:
			p.style(red)
		}
		body, ended := bytes.CutSuffix(line.Text, []byte{'\n'})
		p.buf = append(p.buf, byte(line.Kind))
		p.content(body)
		if line.Kind != Context {
			p.style(reset)
		}
		p.endLine()
		if !ended {
			p.buf = append(p.buf, "\\ No newline at end of file\n"...)
		}
	}
}
