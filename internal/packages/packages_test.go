package packages

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var samples = []struct{ file, before, after, want string }{
	{"package.json", `{"dependencies": {"a": "^1.2.0", "b": "2", "c": "1.10.0"}}`,
		`{"dependencies": {"a": "^1.10.0", "c": "1.9.0"}, "devDependencies": {"@s/d": "github:x/d"}}`,
		"added @s/d github:x/d; removed b 2; upgraded a ^1.2.0 → ^1.10.0; downgraded c 1.10.0 → 1.9.0"},
	{"web/package-lock.json", `{"packages": {"": {"version": "1.0.0"},
"node_modules/a": {"version": "1.0.0", "resolved": "https://r.test/a"}, "node_modules/b": {"version": "1.0.0"}}}`,
		`{"packages": {"": {"version": "2.0.0"}, "node_modules/own": {"link": true},
"node_modules/a": {"version": "1.0.0", "resolved": "https://elsewhere.test/a"}, "node_modules/b": {"version": "1.0.0"},
"node_modules/a/node_modules/b": {"version": "2.0.0", "hasInstallScript": true}}}`,
		"replaced a 1.0.0: the same version, with another source or checksum; added b 2.0.0 (runs an install script)"},
	{"npm-shrinkwrap.json", "", `{"dependencies": {"a": {"version": "1.0.0", "dependencies": {"b": {"version": "2.0.0"}}}}}`, "added a 1.0.0; added b 2.0.0"},
	{"yarn.lock", "# yarn\n\"@s/a@^1\", \"@s/a@^1.1\":\n  version \"1.1.0\"\n  dependencies:\n    version \"9\"\n",
		"__metadata:\n  version: 8\n\n\"@s/a@npm:^1\":\n  version: 1.2.0\n", "upgraded @s/a 1.1.0 → 1.2.0"},
	{"pnpm-lock.yaml", "packages:\n\n  /a@1.0.0(b@2.0.0):\n    resolution: {integrity: x}\n",
		"importers:\n  .:\npackages:\n\n  '@s/c@3.0.0':\n    resolution: {integrity: y}\n", "added @s/c 3.0.0; removed a 1.0.0"},
	{"go.mod", "module m\nrequire (\n\ta.test/a v1.0.0\n\tb.test/b v1.0.0 // indirect\n)\n",
		"module m\nrequire a.test/a v1.1.0\nrequire b.test/b v1.0.0\nreplace b.test/b => ../b\n",
		"replaced b.test/b v1.0.0: the same version, with another source or checksum; upgraded a.test/a v1.0.0 → v1.1.0"},
	{"go.sum", "a v1.0.0 h1:x\n", "a v1.1.0 h1:y\na v1.1.0/go.mod h1:z\nb v1.0.0/go.mod h1:z\n", "upgraded a v1.0.0 → v1.1.0"},
	{"Cargo.toml", "[dependencies]\na = \"1\"\nb = \"1\"\n",
		"[dependencies]\na = { version = \"2\", features = [\"x\"] }\nb = { path = \"../b\" }\n[target.'cfg(unix)'.dev-dependencies]\nc = \"0.1\"\n",
		"added c 0.1; upgraded a 1 → 2; changed b 1 → ../b"},
	{"Cargo.lock", "[[package]]\nname = \"a\"\nversion = \"1.0.0\"\n[[package]]\nname = \"a\"\nversion = \"2.0.0\"\n",
		"[[package]]\nname = \"a\"\nversion = \"2.1.0\"\n", "removed a 1.0.0; upgraded a 2.0.0 → 2.1.0"},
	{"package.json", `{"dependencies": {"a": "1"}}`, `{"dependencies": `, ""},
	{"notes.json", "", `{"dependencies": {"a": "1"}}`, ""},
}

func TestCompare(t *testing.T) {
	for _, s := range samples {
		for how, saved := range map[string]func(string) string{
			"clean": func(text string) string { return text },
			"with a BOM, CRLF and no final newline": func(text string) string {
				return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
			},
		} {
			var got []string
			for _, c := range Compare(s.file, []byte(s.before), []byte(saved(s.after))) {
				got = append(got, c.String())
			}
			if strings.Join(got, "; ") != s.want {
				t.Errorf("%s, %s: got %q, want %q", s.file, how, got, s.want)
			}
		}
	}
}

func TestCounts(t *testing.T) {
	if got := (Changes{{Kind: Added}, {Kind: Added}, {Kind: Upgraded}}).Counts(); got != "2 packages added, 1 upgraded" {
		t.Errorf("got %q", got)
	}
}

func TestNewInstallScripts(t *testing.T) {
	const before = `{"scripts": {"prepare": "husky", "install": "a"}}`
	const after = `{"Scripts": {}, "scripts": {"test": "x", "prepare":  "husky", "install": "b", "post\u0069nstall": "c"}}`
	if got := NewInstallScripts([]byte(before), []byte(after)); !slices.Equal(got, []string{"install", "postinstall"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzCompare(f *testing.F) {
	for _, s := range samples {
		f.Add(s.file, []byte(s.after))
	}
	f.Fuzz(func(t *testing.T, file string, data []byte) {
		if changes := Compare(file, data, data); len(changes) > 0 {
			t.Errorf("a file differs from itself: %s", fmt.Sprint(changes))
		}
	})
}
