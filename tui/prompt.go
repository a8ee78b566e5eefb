package tui

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// Prompt asks about each hunk of changes in turn, with the letters of git add -p, and returns what
// was accepted. It reads lines from t.In and writes to t.Out. Conflicts are named and left out. The
// end of the input is like q: what was accepted until then stands.
func Prompt(ctx context.Context, source PromptSource, changes []Change, t Terminal, color bool) ([]Pick, error) {
	p := &prompt{ctx: ctx, source: source, terminal: t, in: bufio.NewReader(t.In), out: bufio.NewWriter(t.Out), color: color}
	for len(changes) > 0 && !p.quit && p.err == nil {
		n := 1
		for n < len(changes) && askedTogether(&changes[0], &changes[n]) {
			n++
		}
		p.group(changes[:n])
		changes = changes[n:]
	}
	if err := errors.Join(p.err, p.out.Flush()); err != nil {
		return nil, err
	}
	return p.picks, nil
}

// askedTogether reports whether one question covers both changes, as it does for a folded directory.
func askedTogether(a, b *Change) bool {
	sameFold := a.Fold != "" && a.Fold == b.Fold
	return sameFold && a.Conflict == "" && b.Conflict == ""
}

// A PromptSource gives Prompt contents, and an editor for hunks.
type PromptSource interface {
	Reader
	TextEditor
}

// A prompt is one call of Prompt. It stops asking once quit or err is set.
type prompt struct {
	ctx      context.Context
	source   PromptSource
	terminal Terminal
	in       *bufio.Reader
	out      *bufio.Writer // The writer keeps its first error, and Flush returns it.
	color    bool

	picks []Pick
	quit  bool
	err   error
}

// print writes escaped text in a style, and then end.
func (p *prompt) print(s style, line, end string) {
	if line = text.Escape(line); p.color {
		line = string(s.appendSGR(nil)) + line + "\x1b[m"
	}
	fmt.Fprint(p.out, line, end)
}

// read prints a question and returns the line that the user types. At the end of the input, or after an error, it
// returns "q".
func (p *prompt) read(question string) string {
	p.print(style{fg: palette | 4, attrs: bold}, question, " ")
	var line string
	if p.err = errors.Join(p.err, p.out.Flush()); p.err == nil {
		line, p.err = readLine(p.ctx, p.in)
	}
	if errors.Is(p.err, io.EOF) {
		if p.err = nil; line != "" {
			return strings.TrimSpace(line)
		}
		fmt.Fprintln(p.out)
		return "q"
	}
	if p.err != nil {
		return "q"
	}
	return strings.TrimSpace(line)
}

// readLine reads one line, or returns an error when ctx ends, as on Ctrl-C. A read cannot be cancelled, so its
// goroutine is then left behind.
func readLine(ctx context.Context, in *bufio.Reader) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = in.ReadString('\n')
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// ask repeats a question until the user's reply starts with one of letters. It returns that letter and the rest of
// the reply. Any other reply prints the help for those letters.
func (p *prompt) ask(question, letters string) (letter byte, rest string) {
	for {
		answer := p.read(question + " [" + strings.Join(strings.Split(letters+"?", ""), ",") + "]?")
		if answer == "" {
			continue
		}
		if letter = answer[0]; strings.IndexByte("YNQAD", letter) >= 0 {
			letter |= 0x20
		}
		if strings.IndexByte(letters, letter) >= 0 {
			p.quit = letter == 'q'
			return letter, strings.TrimSpace(answer[1:])
		}
		for _, help := range []string{
			"y - commit this", "n - leave this pending", "q - stop asking, and commit what was accepted",
			"a - commit this and the rest of the file", "d - leave this and the rest of the file pending",
			"j - go to the next undecided hunk", "J - go to the next hunk",
			"k - go to the previous undecided hunk", "K - go to the previous hunk",
			"g - go to a hunk by number", "/ - go to a hunk that matches a regular expression",
			"s - split this into smaller parts", "e - edit this, and commit the result", "p - print this again",
		} {
			if strings.IndexByte(letters, help[0]) >= 0 {
				p.print(style{fg: palette | 1}, help, "\n")
			}
		}
	}
}

// take accepts part of a change, or all of it if part is nil.
func (p *prompt) take(c *Change, part *Part) {
	p.picks = append(p.picks, Pick{Path: c.Path, Fingerprint: c.Fingerprint, Part: part})
}

// group asks about one change, or once about all the changes of a folded directory. If the user splits the
// directory, it asks about each of them.
func (p *prompt) group(changes []Change) {
	letter := byte('s')
	if len(changes) > 1 {
		p.print(style{attrs: bold}, changes[0].Fold+"/: "+text.Count(len(changes), "change"), "\n")
		letter, _ = p.ask("Commit this directory", "ynqads")
	}
	for i := 0; i < len(changes) && !p.quit && p.err == nil; i++ {
		switch letter {
		case 'y', 'a':
			p.take(&changes[i], nil)
		case 's':
			p.file(&changes[i])
		}
	}
}

// file asks about each hunk of a change, or about the whole change if it cannot be taken in parts.
func (p *prompt) file(c *Change) {
	p.print(style{attrs: bold}, string(rune(c.Status))+" "+c.Path, "\n")
	if c.Conflict != "" {
		p.print(style{fg: palette | 1}, "Left pending, for a conflict: "+c.Conflict, "\n\n")
		return
	}
	doc, err := loadDocument(p.ctx, p.source, *c)
	if p.err = err; err != nil {
		return
	}
	for _, about := range doc.about {
		p.print(basicTheme(true).tone(about.tone), about.text, "\n")
	}
	defer fmt.Fprintln(p.out)
	if doc.wholeOnly() == "" {
		p.hunks(doc)
		return
	}
	if doc.file != nil {
		for _, h := range doc.file.Hunks(3) {
			p.show(h)
		}
	}
	if letter, _ := p.ask("Commit this change", "ynqad"); letter == 'y' || letter == 'a' {
		p.take(c, nil)
	}
}

func (p *prompt) show(h diff.Hunk) {
	p.err = errors.Join(p.err, diff.WriteHunk(p.out, h, diff.PatchOptions{Color: p.color, Escape: true}))
}

// A question is a hunk that the user is asked about.
type question struct {
	diff.Hunk
	// answer is 'y' if the hunk is accepted, 'n' if it is left pending, 'e' if it was edited, and 0 if it is
	// undecided.
	answer byte
	// edited is what the hunk's lines become, if the answer is 'e'.
	edited [][]byte
}

// hunks asks about a document's hunks until each is decided or the user quits, and takes what was accepted.
func (p *prompt) hunks(doc *document) {
	var questions []question
	for _, h := range doc.file.Hunks(3) {
		questions = append(questions, question{Hunk: h})
	}
	letter := byte(0)
	for at := 0; at >= 0 && !p.quit; {
		p.show(questions[at].Hunk)
		var rest string
		letter, rest = p.ask(fmt.Sprintf("(%d/%d) Commit this hunk", at+1, len(questions)), lettersFor(questions, at))
		questions, at = p.respond(questions, at, letter, rest)
	}
	if slices.ContainsFunc(questions, func(q question) bool { return q.answer == 'e' }) {
		if chosen := splice(doc.sides[0], questions); !bytes.Equal(chosen, doc.content.Before) {
			p.take(&doc.change, &Part{Chosen: chosen})
		}
		return
	}
	var sel diff.Selection
	for _, q := range questions {
		if q.answer == 'y' {
			sel.Add(q.Hunk)
		}
	}
	picked := pickOfLines(doc, &sel).extent
	// Every line is accepted and the change is still not whole, so a change of mode is left. No hunk shows that.
	if picked == partly && sel.Len() == doc.all.Len() && !p.quit {
		if letter != 'a' {
			letter, _ = p.ask("Commit the change of mode too", "ynq")
		}
		if letter == 'y' || letter == 'a' {
			picked = wholly
		}
	}
	switch picked {
	case wholly:
		p.take(&doc.change, nil)
	case partly:
		p.take(&doc.change, partOf(doc.file, sel))
	}
}

// undecided returns the index of the nearest undecided question after at, or before it if direction is -1. It
// returns -1 if there is none.
func undecided(questions []question, at, direction int) int {
	for at += direction; at >= 0 && at < len(questions); at += direction {
		if questions[at].answer == 0 {
			return at
		}
	}
	return -1
}

// nextUndecided returns the index of the next undecided question, starting again from the first, or -1.
func nextUndecided(questions []question, at int) int {
	if at = undecided(questions, at, 1); at < 0 {
		return undecided(questions, -1, 1)
	}
	return at
}

// lettersFor returns the letters that apply to the question at an index. The conditions are in the order of the
// letters that they offer.
func lettersFor(questions []question, at int) string {
	letters := "ynqad"
	for i, offered := range []bool{
		undecided(questions, at, 1) >= 0, at+1 < len(questions), undecided(questions, at, -1) >= 0, at > 0,
		len(questions) > 1, len(questions) > 1, questions[at].Parts() > 1, true, true,
	} {
		if offered {
			letters += "jJkKg/sep"[i : i+1]
		}
	}
	return letters
}

// respond acts on the user's reply to the question at an index. It returns the questions, which a split adds to,
// and the index of the next one to ask, or -1 if all are decided.
func (p *prompt) respond(questions []question, at int, letter byte, rest string) ([]question, int) {
	switch letter {
	case 'y', 'n', 'a', 'd':
		answer := byte('n')
		if letter == 'y' || letter == 'a' {
			answer = 'y'
		}
		questions[at].answer = answer
		for i := at; i < len(questions) && (letter == 'a' || letter == 'd'); i++ {
			if questions[i].answer == 0 {
				questions[i].answer = answer
			}
		}
		at = nextUndecided(questions, at)
	case 'e':
		if p.edit(&questions[at]) {
			at = nextUndecided(questions, at)
		}
	case 'j':
		at = undecided(questions, at, 1)
	case 'k':
		at = undecided(questions, at, -1)
	case 'J':
		at++
	case 'K':
		at--
	case 'g':
		at = p.goTo(questions, at, rest)
	case '/':
		at = p.find(questions, at, rest)
	case 's':
		var parts []question
		for _, h := range questions[at].Split() {
			parts = append(parts, question{Hunk: h})
		}
		p.print(style{attrs: bold}, "Split into "+text.Count(len(parts), "hunk")+".", "\n")
		questions = slices.Replace(questions, at, at+1, parts...)
	}
	return questions, at
}

func (p *prompt) goTo(questions []question, at int, number string) int {
	if number == "" {
		for i, q := range questions {
			p.print(style{}, fmt.Sprintf("%c %2d: %s %s", max(q.answer, ' '), i+1, q.Header(), q.Heading), "\n")
		}
		number = p.read("Go to which hunk?")
	}
	if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= len(questions) {
		return n - 1
	}
	p.print(style{fg: palette | 1}, "The hunks are numbered from 1 to "+strconv.Itoa(len(questions))+".", "\n")
	return at
}

func (p *prompt) find(questions []question, at int, pattern string) int {
	if pattern == "" {
		pattern = p.read("Search for which regular expression?")
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		p.print(style{fg: palette | 1}, err.Error(), "\n")
		return at
	}
	for i := range around(at, len(questions), 1) {
		for line := range questions[i].Lines() {
			if re.Match(line.Text) {
				return i
			}
		}
	}
	p.print(style{fg: palette | 1}, "No hunk matches.", "\n")
	return at
}
