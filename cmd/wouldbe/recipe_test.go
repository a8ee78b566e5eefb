package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// recipe NAME saves in $WORK the script of docs/scripting.md whose comment starts with that name.
func scriptRecipe(ts *testscript.TestScript, _ bool, args []string) {
	page, err := os.ReadFile("../../docs/scripting.md")
	ts.Check(err)
	start := "#!/bin/sh\n# " + args[0]
	_, rest, found := strings.Cut(string(page), start)
	if !found {
		ts.Fatalf("docs/scripting.md has no recipe %s", args[0])
	}
	body, _, _ := strings.Cut(rest, "```")
	ts.Check(os.WriteFile(ts.Getenv("WORK")+"/"+args[0], []byte(start+body), 0o644))
}

func TestEveryVerbHasAnExample(t *testing.T) {
	for _, cmd := range (&app{}).newRoot().Commands() {
		if !strings.Contains(cmd.Example, "wouldbe ") {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
}
