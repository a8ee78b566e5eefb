package diff

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// The limits of ParsePatch.
const (
	// MaxPatch is the most bytes in a patch, and separately in all its binary files once unpacked.
	MaxPatch = 1 << 30
	// maxPatchFiles is the most files in a patch.
	maxPatchFiles = 1_000_000
)

// A FilePatch is the change to one file.
type FilePatch struct {
	// OldPath is empty for a new file, and NewPath for a deleted one. Both are clean, relative and
	// free of "..". They may still lead through a symlink, or into a repository's .git.
	OldPath, NewPath string
	// OldMode and NewMode are git modes, as in Side. They are 0 for an absent file, and also where
	// the patch does not say: then the file keeps its mode. A new file always has one.
	OldMode, NewMode uint32
	// Copy means that OldPath stays, where a rename would remove it.
	Copy bool

	hunks  []patchHunk
	binary *binaryPatch
	// oldID and newID are the starts of git's names for the two contents, if the patch has them.
	oldID, newID string
}

// needsContent reports whether the header promises a new content that is not empty.
func (f *FilePatch) needsContent() bool {
	empty := strings.HasPrefix(f.newID, "e69d") || strings.HasPrefix(f.newID, "473a") // by SHA-1 and by SHA-256
	return f.NewPath != "" && f.newID != f.oldID && !empty
}

// A patchHunk replaces old, expected after skip lines, with new.
type patchHunk struct {
	skip     int
	old, new []byte
	// A hunk with context on one side only was cut short by the end of the file, and belongs there.
	atEnd bool
}

// ParsePatch reads a patch in git's format or a plain unified one, ignoring text around it such as
// an email. The first part of each name is dropped, as by patch -p1, unless a plain patch has the
// same name on both sides. A change of type comes as a deletion and then an addition, and a series
// of patches may name a file more than once: apply them in order.
//
// A patch that ends inside a line is refused. So is an input with over 4 MiB of other text in a row,
// and the rest of that is not read.
func ParsePatch(r io.Reader) ([]FilePatch, error) {
	p := parser{input: newInput(r), unpackable: MaxPatch}
	if p.at("\xff\xfe") || p.at("\xfe\xff") {
		return nil, hint.New("the input is UTF-16, and a patch must have the bytes of its files", "write it with `git diff --output=FILE`, or convert it with iconv")
	}
	files, err := p.files()
	switch {
	case p.err != nil:
		return nil, p.err
	case err != nil:
		return nil, fmt.Errorf("line %d of the patch: %w", p.number, err)
	case len(files) == 0 && p.prose > maxProse:
		return nil, hint.New("there is no patch in the first 4 MiB of the input", howToPatch)
	case p.prose > maxProse:
		return nil, hint.New("the patch is followed by over 4 MiB of other text", "cut that off, or check that it is the right file")
	case len(files) == 0 && p.sawColor:
		return nil, hint.New("the input has colour codes, and no patch that can be read", "make it again with --color=never")
	case len(files) == 0 && p.sawText:
		return nil, hint.New("there is no patch in the input", howToPatch)
	case p.cutInHeader():
		return nil, fmt.Errorf("line %d of the patch: %w", p.number, errCutShort())
	}
	return files, nil
}

const howToPatch = "make one with `git diff --binary` or `diff -u`"

type parser struct {
	*input
	unpackable int // what is left of MaxPatch for unpacked binary files
	// prose counts the bytes skipped since the last file. sawText means that a skipped line was not blank.
	prose   int
	sawText bool
	// sawColor means that a skipped line began with a terminal's escape code.
	sawColor bool
}

// skipProse takes a line that is no part of a file's patch.
func (p *parser) skipProse() {
	line := p.lineUpTo(maxProse - p.prose)
	p.prose += len(line) + 1
	p.sawColor = p.sawColor || bytes.HasPrefix(line, []byte("\x1b["))
	p.sawText = p.sawText || len(bytes.TrimSpace(line)) > 0
}

// field takes the next line if it starts with prefix, and returns the rest of it.
func (p *parser) field(prefix string) (string, bool) {
	if !p.at(prefix) {
		return "", false
	}
	return strings.TrimSuffix(string(p.line()[len(prefix):]), "\r"), true
}

func (p *parser) files() (files []FilePatch, err error) {
	for !p.ended() && p.prose <= maxProse {
		var f FilePatch
		switch {
		case p.at("diff --git "):
			err = p.gitFile(&f)
		case p.atNames():
			err = p.plainFile(&f)
		case p.at("diff --cc "), p.at("diff --combined "):
			p.line()
			err = hint.New("a combined diff cannot be applied", "compare with one parent of the merge")
		case p.at("@@ -"):
			p.line()
			err = errors.New("a hunk belongs to no file")
		case p.at("Binary files "):
			err = p.missingBinary()
		default:
			p.skipProse()
			continue
		}
		if p.prose = 0; p.cutInside() {
			return nil, errCutShort()
		}
		if err = errors.Join(err, checkPath(f.OldPath), checkPath(f.NewPath)); err != nil {
			return nil, err
		}
		if f.OldPath == "" && f.NewPath == "" {
			return nil, errors.New("the file has no name")
		}
		if f.OldPath == "" && f.NewMode == 0 {
			f.NewMode = modeRegular
		}
		if files = append(files, f); len(files) > maxPatchFiles {
			return nil, fmt.Errorf("more than %s", text.Count(maxPatchFiles, "file"))
		}
	}
	return files, nil
}

func (p *parser) missingBinary() error {
	p.line()
	return hint.New("the content of a binary file is missing", "make the patch with `git diff --binary`")
}

func (p *parser) atNames() bool {
	if !p.at("--- ") {
		return false
	}
	_, second, _ := bytes.Cut(p.peek(lookahead), []byte{'\n'})
	_, third, _ := bytes.Cut(second, []byte{'\n'})
	return bytes.HasPrefix(second, []byte("+++ ")) && bytes.HasPrefix(third, []byte("@@ -"))
}

func (p *parser) names() (old, new string, err error) {
	oldLabel, _ := p.field("--- ")
	newLabel, _ := p.field("+++ ")
	old, oldErr := parseLabel(oldLabel)
	new, newErr := parseLabel(newLabel)
	return old, new, errors.Join(oldErr, newErr)
}

func (p *parser) plainFile(f *FilePatch) error {
	crlf := p.hasCRLF()
	old, new, err := p.names()
	if err != nil {
		return err
	}
	if old != new {
		old, new = dropPrefix(old), dropPrefix(new)
	}
	// A plain patch cannot rename: "x.orig" against "x", or "x" against "x.new", changes x.
	if old != "" && new != "" {
		if strings.HasPrefix(new, old) {
			new = old
		}
		old = new
	}
	f.OldPath, f.NewPath = strings.TrimPrefix(old, "./"), strings.TrimPrefix(new, "./")
	return p.hunks(f, crlf)
}

// hasCRLF reports whether the next line, a header, shows that the patch was saved with CRLF endings.
func (p *parser) hasCRLF() bool { return lineEnding(p.peek(lookahead)) == "\r\n" }

func (p *parser) gitFile(f *FilePatch) error {
	crlf := p.hasCRLF()
	header, _ := p.field("diff --git ")
	f.OldPath = headerName(header)
	f.NewPath = f.OldPath
	for more := true; more; {
		var err error
		if more, err = p.gitField(f); err != nil {
			return err
		}
	}
	switch {
	case p.at(binaryHeader):
		p.line()
		return p.binaryFile(f)
	case p.at("Binary files "):
		return p.missingBinary()
	case p.ended() && f.needsContent(), p.atUnfinishedLine():
		return errCutShort()
	case !p.at("--- "):
		return nil
	case !p.atNames():
		return errors.New("the file's header is cut short")
	}
	old, new, err := p.names()
	if err != nil {
		return err
	}
	oldAgrees := old == f.OldPath || dropPrefix(old) == f.OldPath
	newAgrees := new == f.NewPath || dropPrefix(new) == f.NewPath
	if !oldAgrees || !newAgrees {
		// git diff --no-index has two names and no rename.
		headerHasName := f.OldPath != "" || f.NewPath != ""
		if headerHasName || old == "" || new == "" {
			return errors.New("the names differ from those in the header")
		}
		f.OldPath, f.NewPath = dropPrefix(old), dropPrefix(new)
	}
	return p.hunks(f, crlf)
}

// gitField takes one of git's extended header lines, if one is next.
func (p *parser) gitField(f *FilePatch) (found bool, err error) {
	for _, key := range []string{
		"old mode ", "new mode ", "deleted file mode ", "new file mode ", "rename from ", "rename to ",
		"copy from ", "copy to ", "index ", "similarity index ", "dissimilarity index ",
	} {
		value, ok := p.field(key)
		if !ok {
			continue
		}
		switch key {
		case "old mode ":
			f.OldMode, err = parseMode(value)
		case "new mode ":
			f.NewMode, err = parseMode(value)
		case "deleted file mode ":
			f.NewPath = ""
			f.OldMode, err = parseMode(value)
		case "new file mode ":
			f.OldPath = ""
			f.NewMode, err = parseMode(value)
		case "rename from ", "copy from ":
			f.Copy = key == "copy from "
			f.OldPath, err = unquote(value)
		case "rename to ", "copy to ":
			f.NewPath, err = unquote(value)
		case "index ":
			ids, mode, hasMode := strings.Cut(value, " ")
			if f.oldID, f.newID, _ = strings.Cut(ids, ".."); hasMode {
				f.OldMode, err = parseMode(mode)
				f.NewMode = f.OldMode
			}
		}
		return true, err
	}
	return false, nil
}

func parseMode(s string) (uint32, error) {
	mode, err := strconv.ParseUint(s, 8, 32)
	switch {
	case err == nil && mode == modeSymlink:
		return modeSymlink, nil
	case err == nil && mode&typeMask == modeRegular&typeMask && mode&0o100 != 0:
		return modeRegular | 0o111, nil
	case err == nil && mode&typeMask == modeRegular&typeMask:
		return modeRegular, nil
	case mode == 0o160000:
		return 0, hint.New("a submodule's commit cannot be patched", "make the patch with --ignore-submodules")
	}
	return 0, fmt.Errorf("unknown mode %.20q", s)
}

func (p *parser) hunks(f *FilePatch, crlf bool) error {
	for p.at("@@ -") {
		header, _ := p.field("@@ -")
		oldRange, rest, _ := strings.Cut(header, " +")
		newRange, _, closed := strings.Cut(rest, " @@")
		start, oldLeft, oldOK := parseRange(oldRange)
		_, newLeft, newOK := parseRange(newRange)
		wellFormed := closed && oldOK && newOK
		startsAtLineZero := start == 0 && oldLeft > 0
		if !wellFormed || oldLeft+newLeft == 0 || startsAtLineZero {
			return errors.New("bad hunk header")
		}
		h := patchHunk{skip: start - min(oldLeft, 1)}
		if err := p.hunkBody(&h, oldLeft, newLeft, crlf); err != nil {
			return err
		}
		f.hunks = append(f.hunks, h)
	}
	// An email's signature follows "-- ", and the next file of a plain patch starts with "--- ".
	if p.at("+") || p.at("-") && !p.at("--") {
		p.line()
		return errors.New("the hunk is longer than its header says")
	}
	return nil
}

func parseRange(s string) (start, count int, ok bool) {
	first, second, hasCount := strings.Cut(s, ",")
	if !hasCount {
		second = "1"
	}
	a, errA := strconv.ParseUint(first, 10, 31)
	b, errB := strconv.ParseUint(second, 10, 31)
	return int(a), int(b), errA == nil && errB == nil
}

func (p *parser) hunkBody(h *patchHunk, oldLeft, newLeft int, crlf bool) error {
	hasContext := false
	for oldLeft > 0 || newLeft > 0 {
		if p.ended() {
			return errors.New("the hunk is cut short")
		}
		line := p.line()
		if crlf {
			line = bytes.TrimSuffix(line, []byte{'\r'})
		}
		// Editors and mailers strip the space from an empty line of context.
		kind := Context
		if len(line) > 0 {
			kind, line = Kind(line[0]), line[1:]
		}
		ending := "\n"
		if p.at("\\") {
			p.line()
			ending = ""
		}
		if kind == Context || kind == Deleted {
			h.old, oldLeft = append(append(h.old, line...), ending...), oldLeft-1
		}
		if kind == Context || kind == Added {
			h.new, newLeft = append(append(h.new, line...), ending...), newLeft-1
		}
		knownKind := kind == Context || kind == Deleted || kind == Added
		if oldLeft < 0 || newLeft < 0 || !knownKind {
			return errors.New("the hunk does not have the lines that its header says")
		}
		hasContext = hasContext || kind == Context
		h.atEnd = hasContext && kind != Context
	}
	h.atEnd = h.atEnd || len(h.new) > 0 && h.new[len(h.new)-1] != '\n'
	return nil
}
