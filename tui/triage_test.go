package tui

import (
	"strings"
	"testing"
)

func TestLinesAreCountedAndGeneratedFilesFoldBelowTheSource(t *testing.T) {
	m := newMemory(files{"src/a": "1\n2\n"}, files{
		"src/a": "1\nb\nc\n", "src/b": "1\n", "z": "1\n", "node_modules/x": "1\n", "node_modules/y": "1\n",
		"a-lock.json": "{}\n", "package-lock.json": `{"packages": {"node_modules/left-pad": {"version": "1.3.0"}}}`,
	})
	u := newUser(t, 140, 30).run(Options{Workspace: m, Session: "s"}).sees("7 changes +6 -1", "▸ Generated 2", "+3 -1", "0 of 3 viewed")
	if screen := u.text(); strings.Index(screen, "A z") > strings.Index(screen, "[ ] ▸ Generated") || strings.Contains(screen, "-lock.json") {
		t.Errorf("the generated files are not folded below the source:\n%s", screen)
	}
	u.types("..").sees("2 of 3 viewed")
	u.types("G").sees("package-lock.json  1 package added").types("\rG").sees("added left-pad 1.3.0")
}

func TestAFileEditedInAMovedDirectoryIsNotFolded(t *testing.T) {
	u := newUser(t, 140, 40).run(Options{Workspace: sample(), Session: "s"}).sees("▸ lib/ → pkg/", "R pkg/b.go ← lib/b.go").seesNo("pkg/a.go")
	u.types("Fpkg/\rac").sees("2 renamed, 1 renamed and edited")
}

func TestDiffsRunOnFromFileToFile(t *testing.T) {
	m := newMemory(files{}, files{"a": "first\n", "b": "second\n", "c": numbered(40, nil), "d": "last\n"})
	u := reviewing(t, m).sees("+ first", "+ second", "+ line 2").seesNo("last")
	u.types("\rjj ").sees("1 of 4 picked").seesNo("first")
	u.types("k").sees("+ first")
	u.types("\x06").sees("+ line 19").seesNo("second")
	u.types("JJJJJJJJJ").sees("+ line 40", "+ last")
	u.types("JJJJJ").seesNo("line 40").types("h").sees("3 of 4 viewed", "▌[ ] A d")
	u.types("cy").finds(m, &m.real, files{"b": "second\n"})
}

func TestAtEightyColumnsTheCodeHasTheWidth(t *testing.T) {
	line := "result := compute(firstArgument,secondArgument,thirdArgument,fourthArgument)"
	u := reviewing(t, newMemory(files{}, files{"a": line + "\n"})).sees("+ result := compute(firstArgument,secondArgument,thirdArgument,", "↪ fourthArgument)")
	u.types("o").seesNo("result").sees("A a").types("\r").sees("result")
}

func TestWithNothingPickedTheCheckTakesEverything(t *testing.T) {
	reviewing(t, twoHunks()).types("x").sees("Check everything with").types("three\r").sees("The check failed").types("\r").sees("wouldbe")
}
