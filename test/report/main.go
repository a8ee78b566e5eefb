// Command report reads the output of `go test -json`. It prints each package's result, the output of
// what failed, and what was skipped and why. It exits 1 if anything failed, or nothing ran.
//
// In CI a skip is a failure. The unprivileged pass there leaves out only what the pass as root has run.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

type event struct {
	Action, Package, Test, Output string
}

type tally struct {
	output     map[string][]string
	passed     int
	leftToRoot int
	skips      []string
	// running holds the tests that have started and have no verdict yet, and failures those that failed.
	running  map[string]bool
	failures []string
}

func main() {
	t := tally{output: map[string][]string{}, running: map[string]bool{}}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			fmt.Println(lines.Text())
			continue
		}
		t.take(e)
	}
	for _, skip := range t.skips {
		fmt.Println("skipped", skip)
	}
	// The names come last, where a log that is cut short still shows them.
	for _, name := range slices.Sorted(maps.Keys(t.running)) {
		fmt.Println("never finished", name)
	}
	for _, name := range t.failures {
		fmt.Println("failed", name)
	}
	fmt.Printf("%d passed, %d failed, %d skipped\n", t.passed, len(t.failures), len(t.skips))
	if t.leftToRoot > 0 {
		fmt.Printf("%d more belong to the pass as root\n", t.leftToRoot)
	}
	allPassed := lines.Err() == nil && len(t.failures) == 0 && t.passed > 0
	skippedInCI := len(t.skips) > 0 && os.Getenv("CI") != ""
	if !allPassed || skippedInCI {
		os.Exit(1)
	}
}

func (t *tally) take(e event) {
	name := strings.TrimPrefix(e.Package, "github.com/wouldbe-cli/wouldbe/") + " " + e.Test
	output := t.output[name]
	switch e.Action {
	case "run", "cont":
		t.running[name] = true
	case "pause", "pass", "fail", "skip":
		delete(t.running, name)
	}
	switch {
	case e.Action == "build-output":
		fmt.Print(e.Output)
	case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
		t.output[name] = append(output, e.Output)
	case e.Action == "fail":
		// A package that panics or times out leaves its running tests with no verdict of their own.
		for other, lines := range t.output {
			if other == name || e.Test == "" && strings.HasPrefix(other, name) {
				fmt.Print(strings.Join(lines, ""))
				delete(t.output, other)
			}
		}
		t.failures = append(t.failures, name)
	case e.Action == "pass" && e.Test == "" && len(output) > 0:
		fmt.Print(output[len(output)-1])
	case e.Action == "pass":
		t.passed++
		delete(t.output, name)
	case e.Action == "skip" && e.Test != "" && len(output) > 1:
		t.skip(name, output)
		delete(t.output, name)
	}
}

// skip notes a skipped test with its reason, which is the last thing that it logged.
func (t *tally) skip(name string, output []string) {
	why := "no reason given"
	for _, line := range output {
		place, said, _ := strings.Cut(strings.TrimSpace(line), ": ")
		// A script logs its transcript after the reason.
		if strings.Contains(place, ".go:") && said != "" && !strings.HasPrefix(said, "WORK=") {
			why = said
		}
	}
	if why == "needs root" && os.Getenv("WOULDBE_TEST_USER_PASS") != "" {
		t.leftToRoot++
		return
	}
	t.skips = append(t.skips, name+": "+why)
}
