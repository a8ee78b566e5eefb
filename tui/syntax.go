package tui

import (
	"bytes"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
)

// A class is a kind of token. It indexes theme.syntax.
type class uint8

const (
	keyword class = iota + 1
	name
	literal
	number
	comment
)

// A token ends at a byte of its line, and starts where the one before it ends.
type token struct {
	end   int
	class class
}

const (
	// blockLines is how many lines are coloured at a time.
	blockLines = 128
	// maxLead is how far before a block the lexer may start, to learn whether it is in a comment or a string.
	maxLead = 200
	// maxColoured is the longest line, in bytes, that is coloured.
	maxColoured = 1000
)

// A highlighter finds the tokens of each line in one block of a file, or none for a language that it
// does not know.
type highlighter func(lines [][]byte, block int) [][]token

// newHighlighter puts off finding the language, which means trying every lexer's patterns.
func newHighlighter(path string) highlighter {
	lexer := sync.OnceValue(func() chroma.Lexer { return lexers.Match(path) })
	return func(lines [][]byte, block int) [][]token { return highlight(lexer(), lines, block) }
}

func highlight(lexer chroma.Lexer, lines [][]byte, block int) [][]token {
	if lexer == nil {
		return nil
	}
	from, to := block*blockLines, min((block+1)*blockLines, len(lines))
	start := max(from-maxLead, 0)
	// An unindented line after a blank one is seldom inside a comment or a string.
	for i := from; start > 0 && i > start; i-- {
		if len(bytes.TrimSpace(lines[i-1])) == 0 && lines[i][0] > ' ' {
			start = i
		}
	}
	var source strings.Builder
	for _, line := range lines[start:to] {
		// The lexer would replace bytes that are not UTF-8, and shift everything after them.
		if len(line) <= maxColoured && utf8.Valid(line) {
			source.Write(bytes.TrimRight(line, "\r\n"))
		}
		source.WriteByte('\n')
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, source.String())
	if err != nil {
		return nil // the text is as readable without colours
	}
	out, row, end := make([][]token, to-start+1), 0, 0
	for t := range tokens {
		for piece := range strings.Lines(t.Value) {
			if row == len(out) {
				break
			}
			end += len(piece)
			out[row] = append(out[row], token{end, classOf(t.Type)})
			if strings.HasSuffix(piece, "\n") {
				row, end = row+1, 0
			}
		}
	}
	return out[from-start : to-start]
}

func classOf(t chroma.TokenType) class {
	switch {
	case t == chroma.KeywordType, t == chroma.NameTag, t == chroma.NameClass, t == chroma.NameDecorator,
		t == chroma.GenericHeading, t == chroma.GenericSubheading,
		t == chroma.NameFunction, t == chroma.NameBuiltin:
		return name
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return keyword
	case t.InSubCategory(chroma.LiteralNumber):
		return number
	case t.InSubCategory(chroma.LiteralString):
		return literal
	case t.InCategory(chroma.Comment):
		return comment
	}
	return 0
}
