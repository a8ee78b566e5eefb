package revert

import (
	"fmt"
	"strings"
	"testing"
)

// lines turns "a|b" into two lines.
func lines(s string) []byte {
	if s == "" {
		return nil
	}
	return []byte(strings.ReplaceAll(s, "|", "\n") + "\n")
}

func TestWhatIsKeptAndWhatIsTakenBack(t *testing.T) {
	for _, c := range []struct {
		name, original, edited, other string
		keeps                         bool
		takenBack                     int
	}{
		{"an edit elsewhere", "a|b|c|d", "a|mine|c|d", "a|mine|c|theirs", true, 0},
		{"an edit of the next line", "a|b|c", "a|mine|c", "a|mine|theirs", true, 0},
		{"an append after the user's", "a", "a|mine", "a|mine|theirs", true, 0},
		{"the original", "a|b|c", "a|mine|c", "a|b|c", false, 1},
		{"a new line dropped", "a|b", "a|TODO|b", "a|b", false, 1},
		{"a new line overwritten", "a", "a|mine", "a|other|lines", false, 1},
		{"a new file emptied", "", "one|two", "", false, 2},
		{"a removed line restored", "a|b|c", "a|c", "a|b|c|d", false, 1},
		{"a removed last line restored", "a|b|c", "a|b", "a|b|c|d", false, 1},
		{"a removed line edited", "a|line|c", "a|c", "a|line2|c", false, 0},
		{"a correction", "a|x = 1|c", "a|x = 1 + wrong|c", "a|x = 1 + right|c", false, 0},
		{"a move", "a|b|c|d", "a|mine|b|c|d", "a|b|c|d|mine", false, 0},
		{"new indentation and line ends", "a|b", "a|mine|b", "a\r|\tmine\r|b\r", false, 0},
		{"an indentation put back", "if a:|b|c", "if a:|  b|c", "if a:|b|c|d", false, 1},
		{"an indentation changed again", "if a:|b|c", "if a:|  b|c", "if a:|    b|c", false, 0},
		{"an indentation put back by a formatter", "a|b|c|d=1", "a|  b|c|d=1", "a|b|c|d = 1", false, 0},
		{"a line wrapped", "f(a)", "f(a, 'second', third)", `f(|a,|"second",|third,|)`, false, 0},
		{"the old line reformatted", "f('a')", "f('a', mine, more)", `f("a");`, false, 1},
		{"another brace removed", "f {|}|z", "f {|}|z|g {|}", "z|g {|}", true, 0},
		{"a change of punctuation reverted", "x = a + b", "x = a - b", "x = a + b", false, 1},
		{"Latin-1", "a|b", "a|\xe9\xe8|b", "a|b", false, 1},
	} {
		original, edited, other := lines(c.original), lines(c.edited), lines(c.other)
		if got := Keeps(original, edited, other); got != c.keeps {
			t.Errorf("%s: Keeps is %t", c.name, got)
		}
		if got := Lines(original, edited, other); got != c.takenBack {
			t.Errorf("%s: %d lines are taken back, want %d", c.name, got, c.takenBack)
		}
	}
}

func TestWhatTheSessionLandedIsNotTheUsers(t *testing.T) {
	for _, c := range []struct {
		name, before, after, edited, result string
		want                                bool
	}{
		{"its line removed", "a|b", "a|own|b", "a|own|b", "a|b", false},
		{"its removal restored", "a|b|c", "a|c", "a|c", "a|b|c", false},
		{"its file removed", "", "own|too", "own|too", "", false},
		{"its line beside the user's removed", "a|b", "a|own|b", "a|own|mine|b", "a|mine|b", false},
		{"the user's line beside it removed", "a|b", "a|own|b", "a|own|mine|b", "a|own|b", true},
		{"the user's line beside it put back", "a|b|c", "a|own|c", "a = 1|own|c", "a|own|c", true},
	} {
		var landed Landed
		landed.Add(lines(c.before), lines(c.after))
		edited := lines(c.edited)
		if got := Any(landed.ApplyTo(lines(c.before), edited), edited, lines(c.result)); got != c.want {
			t.Errorf("%s: Any is %t", c.name, got)
		}
	}
}

func TestBinaryIsKeptOnlyByAnAppend(t *testing.T) {
	if !Keeps([]byte("\x00a"), []byte("\x00b"), []byte("\x00bc")) || Keeps([]byte("\x00a"), []byte("\x00b"), []byte("\x00c")) {
		t.Error("binary content is compared by line")
	}
}

func TestOneLineLostInAFileThatBothReformatted(t *testing.T) {
	var original, edited, result strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&original, "entry('%d')\n", i)
		fmt.Fprintf(&edited, "entry(\"%d\");\n", i)
		fmt.Fprintf(&result, "entry(\"%d\");\n", i)
		if i == 2500 {
			edited.WriteString("my own line\n")
		}
	}
	if got := Lines([]byte(original.String()), []byte(edited.String()), []byte(result.String())); got != 1 {
		t.Errorf("%d lines are taken back, want 1", got)
	}
}

func TestAnyChangeToALineThatMayBeNewAltersIt(t *testing.T) {
	for _, c := range []struct {
		name, older, edited, result string
		want                        bool
	}{
		{"a line reworded", "", "a|x = 1 + mine|c", "a|x = 1|c", true},
		{"a line removed", "", "a|mine|c", "a|c", true},
		{"a line added", "", "a|mine", "a|theirs|mine", false},
		{"a line moved and indented", "", "mine|a|b", "a|b|  mine", false},
		{"a line wrapped", "", "a|f(x, y)", "a|f(x,|y)", false},
		{"an old line reworded", "a|b|c", "a|mine|c", "a|mine|theirs", false},
		{"a new line reworded", "a|b|c", "a|b = 1 + mine|c", "a|b = 1|c", true},
	} {
		if got := Alters(lines(c.older), lines(c.edited), lines(c.result)); got != c.want {
			t.Errorf("%s: Alters is %t", c.name, got)
		}
	}
}
