package text

import "testing"

func TestWords(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Escape("plain é 表"), "plain é 表"},
		{Escape("\x1b[8m\u202e\xff\n\u009b"), `\x1b[8m\u202e\xff\n\u009b`},
		{EscapeLines("a\tb\r\n"), "a\tb\\r\n"},
		{Quote("a b/c"), "a b/c"},
		{Quote("é\t\"\\\x7f"), `"\303\251\t\"\\\177"`},
		{Size(999), "999 B"},
		{Size(999_950), "1.0 MB"},
		{Count(1, "file"), "1 file"},
		{Count(1234567, "file"), "1,234,567 files"},
		{Command([]string{"sh", "-c", "a\n b", ""}), "sh -c 'a b' ''"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
