package mtime

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wouldbe-cli/wouldbe/tree"
)

func TestRoles(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const makefile = "BIN := $(NAME)\r\nNAME = tool\n.PHONY: docs\n" +
		"$(BIN): main.o\n\tcc -o $@ $^\n" +
		"docs:\n\techo\n" +
		"main.o notes: config.h\n" +
		"gen/table.c: table.txt ; ./generate\n" +
		"%.html: %.md\n\tconvert $< >$@\n"
	for name, content := range map[string]string{
		"Makefile": makefile, ".gitignore": "/lib\nconfig.h\nresult\n", "page.md": "", "app.ts": "",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	roles := NewRoles(tree.Live(), tree.Path(dir))
	for want, names := range map[Role][]string{
		Product: {"tool", "main.o", "gen/table.c", "page.html", "app.js", "app.d.ts", "lib/x.c", "result", "dist/x.js", "node_modules/x/y.ts"},
		Source:  {"main.c", "config.h", "Makefile", "build/rules.go", "types.d.ts"},
		Unknown: {"docs", "notes", "index.html", "other.js"},
	} {
		for _, name := range names {
			if got := roles.Of(tree.Path(dir).Join(name), &tree.Node{}); got != want {
				t.Errorf("%s has the role %d, want %d", name, got, want)
			}
		}
	}
}
