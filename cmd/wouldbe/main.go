//go:build !man

// Command wouldbe runs a command on a copy-on-write view of the machine, shows what it changed, and
// lets the user commit all of it, some of it, or none.
package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/wouldbe-cli/wouldbe/session"
)

func main() {
	session.Init()
	a := &app{console: console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}}
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == "try" {
		args = append([]string{"try"}, args...)
	}
	if os.Getenv(holderVariable) != "" {
		os.Exit(mainOfHolder(args))
	}
	if session.Inside() != "" {
		os.Exit(a.mainInside(args))
	}
	os.Exit(a.main(context.Background(), args))
}
