package change

import (
	"strings"
	"testing"
)

func TestMergeConfig(t *testing.T) {
	const core = "[core]|\tbare = false|"
	for name, c := range map[string]struct{ base, live, head, want, clash string }{
		"a section each":       {base: core, live: core + `[branch "a"]|r = o|`, head: core + `[branch "b"]|r = o|`, want: core + `[branch "a"]|r = o|[branch "b"]|r = o|`},
		"a key each":           {base: core, live: core + "x = 1|", head: core + "y = 2|", want: core + "x = 1|y = 2|"},
		"a section and a key":  {base: core, live: core + "[a]|x = 1|", head: core + "y = 2|", want: core + "y = 2|[a]|x = 1|"},
		"a key and a section":  {base: core, live: core + "y = 2|", head: core + "[a]|x = 1|", want: core + "y = 2|[a]|x = 1|"},
		"the same new section": {live: "[user]|name = A|", head: "[User]|email = b|", want: "[user]|name = A|email = b|"},
		"one value, respelled": {base: core, live: core + `x="1" ; why|`, head: core + "X = 1|y|", want: core + `x="1" ; why|y|`},
		"neighbours changed":   {base: "[a]|x=1|y=1|", live: "[a]|x=2|y=1|", head: "[a]|x=1|y=2|", want: "[a]|x=2|y=2|"},
		"comments":             {base: core, live: core + "|# mine|[a]|x=1|", head: core + "|# caf\xe9|[b]|x=1|", want: core + "|# mine|[a]|x=1||# caf\xe9|[b]|x=1|"},
		"no last line ending":  {base: "[a]|x=1", live: "[a]|x=1|y=1", head: "[a]|x=1|z=1", want: "[a]|x=1|y=1|z=1"},
		"a value that goes on": {base: core, live: core + `x = a\|[b]|`, head: core + "y = 1|", want: core + `x = a\|[b]|y = 1|`},
		"a list":               {base: "[safe]|directory=a|", live: "[safe]|directory=a|directory=b|", head: "[safe]|directory=a|directory=c|", want: "[safe]|directory=a|directory=b|directory=c|"},
		"a section removed":    {base: core + "[a]|x=1|", live: core + "[a]|x=1|[b]|x=1|", head: core, want: core + "[b]|x=1|"},
		"a header still used":  {base: core + "[a]|x=1|", live: core + "[a]|x=1|y=1|", head: core, want: core + "[a]|y=1|"},
		"a header used again":  {base: core + "[a]|x=1|", live: core, head: core + "[a]|x=1|y=1|", want: core + "[a]|y=1|"},
		"subsections by case":  {live: `[b "x"]|k=1|`, head: `[b "X"]|k=2|`, want: `[b "x"]|k=1|[b "X"]|k=2|`},

		"two values":           {base: core, live: core + "x = 1|", head: core + "x = 2|", clash: "core.x"},
		"two values far apart": {base: core + "[a]|b|c|", live: core + "x=1|[a]|b|c|", head: core + "[a]|b|c|[core]|x=2|", clash: "core.x"},
		"changed and removed":  {base: core, live: "[core]|", head: "[core]|bare = true|", clash: "core.bare"},
		"a member replaced":    {base: `[remote "o"]|fetch=a|`, live: `[remote "o"]|fetch=b|`, head: `[remote "o"]|fetch=c|`, clash: "remote.o.fetch"},
	} {
		for _, form := range []struct{ start, ending string }{{"", "\n"}, {byteOrderMark, "\r\n"}} {
			file := func(text string) []byte { return []byte(form.start + strings.ReplaceAll(text, "|", form.ending)) }
			got, clash, ok := mergeConfig(Texts{Base: file(c.base), Live: file(c.live), Head: file(c.head)})
			if !ok || clash != c.clash || clash == "" && string(got) != string(file(c.want)) {
				t.Errorf("%s: got %q, clash %q, %t; want %q, clash %q", name, got, clash, ok, file(c.want), c.clash)
			}
		}
	}
}
