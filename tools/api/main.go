// Api guards the Go declarations that were released.
//
//	api check MODULE_DIR BASELINE...   fails if the module is incompatible with a baseline
//	api write MODULE_DIR BASELINE      stores the module's declarations as a new baseline
//
// A baseline is Go source without function bodies, in a txtar archive with one file for each package.
// Unlike the compiler's export data, it can be reviewed, and any later toolchain can read it.
package main

import (
	"errors"
	"fmt"
	"go/types"
	"os"
	"strings"

	"golang.org/x/exp/apidiff"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "api:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) >= 3 && args[0] == "check":
		return check(args[1], args[2:])
	case len(args) == 3 && args[0] == "write":
		return write(args[1], args[2])
	}
	return errors.New("usage: api check MODULE_DIR BASELINE... | api write MODULE_DIR BASELINE")
}

// check returns an error that lists every incompatible change since each baseline.
func check(dir string, baselines []string) error {
	current, err := loadModule(dir)
	if err != nil {
		return err
	}
	var problems []error
	for _, name := range baselines {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		released, err := parseBaseline(data, current)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if changes := incompatibleChanges(released, current); len(changes) > 0 {
			problems = append(problems, fmt.Errorf("these changes break programs written for %s:\n\t%s", name, strings.Join(changes, "\n\t")))
		}
	}
	return errors.Join(problems...)
}

func incompatibleChanges(released []*types.Package, current *module) (messages []string) {
	before := &apidiff.Module{Path: current.path, Packages: released}
	after := &apidiff.Module{Path: current.path, Packages: current.public}
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

// write stores a new baseline. It never replaces one, because that would take a promise back.
func write(dir, name string) error {
	if _, err := os.Stat(name); err == nil {
		return fmt.Errorf("%s exists, and a released baseline is never replaced; choose another name", name)
	}
	current, err := loadModule(dir)
	if err != nil {
		return err
	}
	data, err := formatBaseline(current)
	if err != nil {
		return err
	}
	if err := verifyBaseline(data, current); err != nil {
		return fmt.Errorf("the baseline would not match the module, so tools/api needs mending: %w", err)
	}
	return os.WriteFile(name, data, 0o644)
}

// verifyBaseline fails if apidiff sees any difference, even an addition, between a baseline and its module.
func verifyBaseline(data []byte, current *module) error {
	stored, err := parseBaseline(data, current)
	if err != nil {
		return err
	}
	before := &apidiff.Module{Path: current.path, Packages: stored}
	after := &apidiff.Module{Path: current.path, Packages: current.public}
	if report := apidiff.ModuleChanges(before, after); len(report.Changes) > 0 {
		return errors.New(report.String())
	}
	return nil
}
