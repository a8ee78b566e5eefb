package main

import (
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// A supervisor is this program run again, so every initialiser before its own delays each start.
func TestTheSupervisorStartsBeforeSlowInitialisers(t *testing.T) {
	t.Parallel()
	trace := testenv.Run(t, "env", "GODEBUG=inittrace=1", "wouldbe", "version")
	before, _, found := strings.Cut(trace, "/internal/sandbox/supervisor @")
	if !found {
		t.Fatalf("%q has no initialiser:\n%s", supervisor.Name, trace)
	}
	for _, slow := range []string{"/chroma/", "/cobra @", "/go-diff/", "/bubbletea/", "/ultraviolet @", "init net @", "init net/http @"} {
		if strings.Contains(before, slow) {
			t.Errorf("%s is initialised first:\n%s", slow, before)
		}
	}
}

// Every start runs the initialisers, and each page that they touch is a fault. The budgets leave a tenth to spare.
func TestInitialisersKeepToTheirBudget(t *testing.T) {
	const mostAllocations, mostBytes = 4150, 750_000
	// The test's own binary has the initialisers of the test's libraries too.
	linked := linkedPackages(t)
	var allocations, size int
	trace := testenv.Run(t, "env", "GODEBUG=inittrace=1", "wouldbe", "version")
	for _, m := range regexp.MustCompile(`init (\S+) @.* (\d+) bytes, (\d+) allocs`).FindAllStringSubmatch(trace, -1) {
		if isUnderTest := strings.HasSuffix(m[1], "/cmd/wouldbe"); slices.Contains(linked, m[1]) && !isUnderTest {
			bytes, _ := strconv.Atoi(m[2])
			count, _ := strconv.Atoi(m[3])
			allocations, size = allocations+count, size+bytes
		}
	}
	if allocations == 0 || allocations > mostAllocations || size > mostBytes {
		t.Errorf("the initialisers make %d allocations of %d bytes, and may make %d of %d:\n%s", allocations, size, mostAllocations, mostBytes, trace)
	}
}

// linkedPackages lists what the released binary is built from.
func linkedPackages(t *testing.T) []string {
	testenv.NeedTool(t, "go")
	list := exec.Command("go", "list", "-deps", ".")
	list.Env = append(list.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false")
	out, err := list.Output()
	imports := strings.Fields(string(out))
	if err != nil || !slices.Contains(imports, "github.com/spf13/cobra") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	return imports
}

// Every start pays for what is linked in, so these stay out.
func TestNoSlowImports(t *testing.T) {
	imports := linkedPackages(t)
	for slow, why := range map[string]string{
		"lipgloss":                "runs tmux when it is imported",
		"charmbracelet/bubbletea": "version 1 queries the terminal, and waits for an answer",
		"chroma/v2":               "parses every lexer at the start",
		"chroma/v3/styles":        "parses every style at the start",
		"runtime/cgo":             "makes the binary dynamic",
	} {
		if i := slices.IndexFunc(imports, func(name string) bool { return strings.Contains(name, slow) }); i >= 0 {
			t.Errorf("%s is imported, which %s", imports[i], why)
		}
	}
}

// A query to the terminal would cost a round trip, or a timeout where nothing answers.
func TestAStartWritesNothingToTheTerminal(t *testing.T) {
	cmd := newDesk(t, "", "").command("wouldbe run -n -- true")
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	written, _ := io.ReadAll(terminal) // which ends with EIO
	if err := cmd.Wait(); err != nil || len(written) > 0 {
		t.Errorf("the run ended with %v, and wrote %q", err, written)
	}
}
