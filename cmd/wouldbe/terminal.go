package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

func isTerminal(stream io.Writer) bool {
	f, ok := stream.(*os.File)
	return ok && f != nil && term.IsTerminal(int(f.Fd()))
}

// terminalWidth returns a terminal's columns, or 0 for anything else.
func terminalWidth(stream io.Writer) int {
	if !isTerminal(stream) {
		return 0
	}
	columns, _, _ := term.GetSize(int(stream.(*os.File).Fd()))
	return columns
}

// keyboard returns the terminal at which a person types, or nil. That is standard input or, as in
// `curl ... | wouldbe sh`, the controlling terminal if standard input is a pipe.
func (con *console) keyboard() *os.File {
	if isTerminal(con.stdin) {
		return con.stdin
	}
	if con.tty == nil && isPipe(con.stdin) {
		con.tty, _ = os.OpenFile("/dev/tty", os.O_RDWR, 0) // This fails if there is no such terminal.
	}
	return con.tty
}

func isPipe(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// canAsk reports whether there is a person to prompt: a terminal, with this process in its foreground.
func (con *console) canAsk() bool {
	if !isTerminal(con.stderr) || con.keyboard() == nil {
		return false
	}
	group, err := unix.IoctlGetInt(int(con.keyboard().Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

// askKey waits for one of the keys, and returns 0 for Ctrl-C, Ctrl-D or Escape. It ignores whatever
// was typed before the question was shown.
func (con *console) askKey(question, keys string) (byte, error) {
	fd := int(con.keyboard().Fd())
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return 0, err
	}
	err = unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH)
	fmt.Fprint(con.stderr, question)
	var key byte
	for buf := make([]byte, 64); err == nil; {
		var n int
		// An escape sequence, such as a terminal's late reply to the command, comes as several bytes.
		n, err = con.keyboard().Read(buf)
		if isEscapeSequence := n > 1 && buf[0] == 0x1b; n == 0 || isEscapeSequence {
			continue
		}
		if strings.IndexByte(keys, buf[0]|0x20) >= 0 && buf[0] >= 'A' {
			key = buf[0] | 0x20
			fmt.Fprintf(con.stderr, "%c", key)
			break
		} else if strings.IndexByte("\x03\x04\x1b", buf[0]) >= 0 {
			break
		}
	}
	fmt.Fprint(con.stderr, "\r\n")
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EIO) {
		return 0, nil // The terminal has been closed.
	}
	return key, errors.Join(err, term.Restore(fd, saved))
}

// A colorChoice is the value of --color.
type colorChoice string

func colorChoices() []string { return []string{"auto", "always", "never"} }

func (c *colorChoice) String() string { return cmp.Or(string(*c), "auto") }
func (c *colorChoice) Type() string   { return "WHEN" }

func (c *colorChoice) Set(value string) error {
	if !slices.Contains(colorChoices(), value) {
		return errors.New("use auto, always or never")
	}
	*c = colorChoice(value)
	return nil
}

// A palette is true if text is to be coloured.
type palette bool

type color string

const (
	bold    color = "1"
	faint   color = "2"
	red     color = "31"
	green   color = "32"
	yellow  color = "33"
	magenta color = "35"
	cyan    color = "36"
)

func (con *console) palette(stream io.Writer) palette {
	switch con.color {
	case "always":
		return true
	case "never":
		return false
	}
	colorIsUnwanted := os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb"
	return palette(isTerminal(stream) && !colorIsUnwanted)
}

func (p palette) paint(c color, s string) string {
	if !p || s == "" {
		return s
	}
	return "\x1b[" + string(c) + "m" + s + "\x1b[m"
}

// page runs write with the user's pager as its output if standard output is a terminal.
func (con *console) page(write func(io.Writer) error) error {
	pager, set := os.LookupEnv("WOULDBE_PAGER")
	if !set {
		pager, set = os.LookupEnv("PAGER")
	}
	if _, err := exec.LookPath("less"); !set && err == nil {
		pager = "less"
	}
	if pager == "" || pager == "cat" || !isTerminal(con.stdout) {
		return write(con.stdout)
	}
	cmd := exec.Command("sh", "-c", pager)
	cmd.Stdout, cmd.Stderr, cmd.Env = con.stdout, con.stderr, append([]string{"LESS=FRX"}, os.Environ()...)
	in, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	// The pager handles Ctrl-C. If wouldbe died of it, the shell would return before the pager had restored
	// the terminal.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	err = write(in)
	in.Close()
	if waitErr := cmd.Wait(); cmd.ProcessState.ExitCode() == 127 {
		return fmt.Errorf("the pager %s: %w", pager, waitErr)
	} else if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// A progressBar is one line that appears only once work has gone on for a while.
type progressBar struct {
	mu           sync.Mutex
	began, drawn time.Time
}

func (p *progressBar) show(w io.Writer, what string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.began.IsZero() {
		p.began = time.Now()
	}
	if time.Since(p.began) < 400*time.Millisecond || time.Since(p.drawn) < 100*time.Millisecond || total <= 0 {
		return
	}
	p.drawn = time.Now()
	percent := int(min(done, total) * 100 / total)
	fmt.Fprintf(w, "\r\x1b[K%s [%-25s] %d%%", what, strings.Repeat("#", percent/4), percent)
	if done >= total {
		fmt.Fprint(w, "\r\x1b[K")
		p.began, p.drawn = time.Time{}, time.Time{}
	}
}

func (p *progressBar) clear(w io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.drawn.IsZero() {
		fmt.Fprint(w, "\r\x1b[K")
	}
	p.began, p.drawn = time.Time{}, time.Time{}
}

// age says how long ago a time was, in its largest unit.
func age(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, int(d.Seconds())))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	}
}
