// Command wouldbe runs a command on a copy-on-write view of the machine, shows what it changed, and
// lets the user commit all of it, some of it, or none.
package main

import (
	"context"
	"os"

	"github.com/wouldbe-cli/wouldbe/session"
)

func main() {
	session.Init()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	if session.Inside() != "" {
		os.Exit(a.askOutside(os.Args[1:]))
	}
	os.Exit(a.main(context.Background(), os.Args[1:]))
}
