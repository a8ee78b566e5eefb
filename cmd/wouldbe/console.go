package main

import (
	"fmt"
	"io"
	"os"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// A console is an invocation's streams, and the flags that say how to write to them.
type console struct {
	stdin          *os.File
	stdout, stderr io.Writer
	color          colorChoice
	json           bool
	progress       progressBar
	// tty is the controlling terminal, once keyboard has opened it.
	tty *os.File
}

// say writes a message for a person. It escapes the message, since the arguments may come from a session.
func (con *console) say(format string, args ...any) {
	con.progress.clear(con.stderr)
	fmt.Fprintln(con.stderr, "wouldbe: "+text.EscapeLines(fmt.Sprintf(format, args...)))
}
