package screen

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func screenWith(size Size, output string) *Screen {
	s := New(size, Colors{})
	s.Write([]byte(output))
	return s
}

// appearance returns what a user would see of a screen, and what its next output depends on.
func appearance(s *Screen) string {
	var rows strings.Builder
	for y := range s.size.Rows {
		rows.WriteString(strings.TrimRight(s.grid.row(y).cells.Render(), " ") + "\n")
	}
	return fmt.Sprintf("%scursor %v, pen %q, margins %d-%d, modes %+v", rows.String(), s.grid.cursor(), s.pen.String(), s.grid.top, s.grid.bottom, s.modes)
}

var pieces = []string{
	"word ", "a line that is longer than a row of the screen", "日本語", "é", "\r\n", "\r\n\r\n\r\n", "\r", "\b", "\t",
	"\x1b[1;31m", "\x1b[m", "\x1b[3;5H", "\x1b[H", "\x1b[2A", "\x1b[K", "\x1b[J", "\x1b[2;5r", "\x1b[r", "\x1b[L", "\x1b[2P", "\x1bM",
	"\x1b7", "\x1b8", "\x1b[?1049h", "\x1b[?1049l", "\x1b[?25l", "\x1b[?2004h", "\x1b[?1002h", "\x1b[>1u", "\x1b[<u", "\x1b]0;✳ title\a",
}

// A second Screen stands for the user's terminal. It attaches at any moment, and sometimes lags.
func TestAViewShowsTheScreen(t *testing.T) {
	size := Size{20, 6}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, users, written := New(size, Colors{}), New(size, Colors{}), ""
		write := func(most int) {
			for range random.IntN(most) {
				piece := pieces[random.IntN(len(pieces))]
				cut := random.IntN(len(piece))
				s.Write([]byte(piece[:cut]))
				s.Write([]byte(piece[cut:]))
				written += piece
			}
		}
		write(30)
		view := s.NewView(size)
		var update Update
		for range 5 {
			update, written = view.Update(), written+"<update>"
			users.Write([]byte(update.Output))
			// A blank screen is not painted over what the user has.
			if got, want := appearance(users), appearance(s); got != want && view.hasAnythingToShow() {
				t.Fatalf("seed %d: after %q the user sees\n%s\nwant\n%s", seed, written, got, want)
			}
			write(6)
		}
		if users.Write([]byte(update.Leave)); users.modes != (modes{title: users.modes.title}) {
			t.Fatalf("seed %d: after %q and leaving, the modes are %+v", seed, written, users.modes)
		}
	}
}

func TestAViewGetsTheScrollback(t *testing.T) {
	size := Size{10, 3}
	s := screenWith(size, "1\r\n2\r\nthis line wraps\r\n4\r\n5\r\n6")
	users := screenWith(size, s.NewView(size).Update().Output)
	if got, want := users.Transcript(), "1\n2\nthis line wraps\n4\n5\n6\n"; got != want {
		t.Errorf("the user has %q, want %q", got, want)
	}
}

func TestResizingKeepsTheText(t *testing.T) {
	s := screenWith(Size{20, 4}, "one\r\nthe second line is long 日本語\r\n$ ")
	want := s.Transcript()
	for _, size := range []Size{{40, 10}, {12, 6}, {20, 4}} {
		if s.Resize(size); s.Transcript() != want {
			t.Errorf("at %v the text is %q, want %q", size, s.Transcript(), want)
		}
	}
}

func TestTheScrollbackIsBounded(t *testing.T) {
	s := screenWith(Size{10, 20}, strings.Repeat("old\r\n", maxHistoryRows+100)+"new")
	if text := s.Transcript(); strings.Count(text, "\n") > maxHistoryRows+20 || !strings.HasSuffix(text, "old\nnew\n") {
		t.Errorf("%d lines are kept, ending in %q", strings.Count(text, "\n"), text[len(text)-20:])
	}
}

func TestQueriesAreAnsweredOnceAndReachNoView(t *testing.T) {
	size := Size{20, 6}
	s := screenWith(size, "ab")
	view := s.NewView(size)
	view.Update()
	answers := s.Write([]byte("\x1b[6n\x1b]11;?\a\x1b]52;c;?\a\x1b[21t\x1b[c"))
	if want := "\x1b[1;3R\x1b]11;rgb:0000/0000/0000\a\x1b[?62;22c"; string(answers) != want {
		t.Errorf("the answers are %q, want %q", answers, want)
	}
	if output := view.Update().Output; output != "" {
		t.Errorf("the view was given %q", output)
	}
}

func TestATranscriptHasNoControls(t *testing.T) {
	s := screenWith(Size{20, 6}, "\x1b]0;title\a\x1b[?1002h\x1b]52;c;YQ==\aplain\x9b\x1b_image\x1b\\")
	if text := s.Transcript(); text != ansi.Strip(text) || !strings.HasPrefix(text, "plain") {
		t.Errorf("the transcript is %q", text)
	}
}
