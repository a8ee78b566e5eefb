package main

import (
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// terminalToRing returns the terminal that this invocation's messages go to, or nil if there is none or the user
// wants it quiet.
func (con *console) terminalToRing(notifier session.Notifier) *os.File {
	if !notifier.Bell || os.Getenv("TERM") == "dumb" || !isTerminal(con.stderr) {
		return nil
	}
	return con.stderr.(*os.File)
}

// ring has a terminal show a notification. It leaves the screen and the cursor as they are.
func ring(terminal *os.File, message string) {
	// The command may be in the foreground, and under `stty tostop` a write would then stop this process.
	if modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS); err == nil && modes.Lflag&unix.TOSTOP == 0 {
		_, _ = terminal.WriteString(notificationSequence(message, os.Getenv)) // A terminal that has gone needs no notification.
	}
}

// notificationSequence returns a desktop notification and a bell. Terminals that know both OSC 9 and OSC 777 would
// show two, so 777 goes only to those that lack 9.
func notificationSequence(message string, getenv func(string) string) string {
	// A semicolon would start another parameter, and a terminal may read any byte above 0x7f as a control.
	message = strings.Map(func(r rune) rune {
		switch {
		case r == ';':
			return ','
		case r > '~':
			return '?'
		}
		return r
	}, text.Escape(message))
	message = ansi.Truncate(message, 200, "...")
	sequence := "\x1b]9;wouldbe: " + message + "\a"
	if strings.HasPrefix(getenv("TERM"), "rxvt") || getenv("VTE_VERSION") != "" || getenv("KONSOLE_VERSION") != "" {
		sequence = "\x1b]777;notify;wouldbe;" + message + "\a"
	}
	if getenv("TMUX") != "" {
		sequence = ansi.TmuxPassthrough(sequence)
	}
	return sequence + "\a"
}

// keyboardIdle returns how long it is since any program read from a terminal. The kernel notes that every 8 seconds at most.
func keyboardIdle(terminal *os.File) time.Duration {
	var stat unix.Stat_t
	if unix.Fstat(int(terminal.Fd()), &stat) != nil {
		return 0
	}
	return time.Since(time.Unix(stat.Atim.Unix()))
}
