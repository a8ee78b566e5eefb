package terminal

import "testing"

func TestTheKeyThatDetaches(t *testing.T) {
	for name, c := range map[string]struct {
		reads  []string
		keys   string
		detach bool
	}{
		"plain":                  {[]string{"ab\x1ccd"}, "ab", true},
		"kitty":                  {[]string{"a\x1b[92;5u"}, "a", true},
		"kitty with caps lock":   {[]string{"\x1b[92;69u"}, "", true},
		"kitty, released":        {[]string{"\x1b[92;5:3u"}, "\x1b[92;5:3u", false},
		"kitty, without control": {[]string{"\x1b[92;3u"}, "\x1b[92;3u", false},
		"modifyOtherKeys":        {[]string{"\x1b[27;5;92~"}, "", true},
		"in two reads":           {[]string{"a\x1b[92", ";5u"}, "a", true},
		"an arrow in two reads":  {[]string{"\x1b[", "A"}, "\x1b[A", false},
		"in a paste":             {[]string{"\x1b[200~\x1c", "\x1b[201~"}, "\x1b[200~\x1c\x1b[201~", false},
		"after a paste":          {[]string{"\x1b[200~a\x1b[201~\x1c"}, "\x1b[200~a\x1b[201~", true},
	} {
		var filter keyFilter
		keys, detach := "", false
		for _, read := range c.reads {
			var passed []byte
			passed, detach = filter.filter([]byte(read))
			keys += string(passed)
		}
		if keys != c.keys || detach != c.detach {
			t.Errorf("%s: passed %q and detached %v, want %q and %v", name, keys, detach, c.keys, c.detach)
		}
	}
}
