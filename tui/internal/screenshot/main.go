// Screenshot runs a program in an emulated terminal, types keys, and prints the screen as SVG.
//
//	go run ./tui/internal/screenshot -wait TEXT -keys 'j \r' -- wouldbe review >picture.svg
package main

import (
	"errors"
	"flag"
	"fmt"
	"html"
	"image/color"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// The size of a cell in pixels, for a font of 15.
const cellWidth, cellHeight, margin = 9, 18, 10

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

type terminal struct {
	mu      sync.Mutex
	screen  *vt.Emulator
	written time.Time
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = time.Now()
	return t.screen.Write(p)
}

// settle waits until text is shown and the screen has been still for a moment.
func (t *terminal) settle(text string) error {
	const still = 300 * time.Millisecond
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		time.Sleep(still)
		t.mu.Lock()
		done := time.Since(t.written) >= still && strings.Contains(t.screen.String(), text)
		t.mu.Unlock()
		if done {
			return nil
		}
	}
	return fmt.Errorf("the screen never settled on %q", text)
}

func run() error {
	var (
		width  = flag.Int("width", 110, "columns")
		height = flag.Int("height", 28, "rows")
		light  = flag.Bool("light", false, "use a light background")
		wait   = flag.String("wait", "", "text to wait for before typing")
		quoted = flag.String("keys", "", "keys to type, with Go's escapes")
	)
	flag.Parse()
	keys, err := strconv.Unquote(`"` + *quoted + `"`)
	if err != nil || flag.NArg() == 0 {
		return errors.New("give a command, and keys with valid escapes")
	}
	var fg, bg color.Color = color.RGBA{0xdd, 0xe2, 0xe8, 0xff}, color.RGBA{0x12, 0x16, 0x1c, 0xff}
	if *light {
		fg, bg = bg, color.White
	}
	t := &terminal{screen: vt.NewEmulator(*width, *height)}
	t.screen.SetBackgroundColor(bg)
	cmd := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	cmd.Env = append(os.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "NO_COLOR=")
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(*width), Rows: uint16(*height)})
	if err != nil {
		return err
	}
	// Both copies end with an error when the program does.
	go func() { _, _ = io.Copy(t, master) }()
	go func() { _, _ = io.Copy(master, t.screen) }()
	if err = t.settle(*wait); err == nil {
		_, err = master.WriteString(keys)
	}
	if err = errors.Join(err, t.settle("")); err == nil {
		_, err = os.Stdout.WriteString(t.svg(fg, bg))
	}
	// Ctrl-C, unlike a signal, reaches the program behind a script, which can then tidy up.
	_, quitErr := master.WriteString("\x03")
	return errors.Join(err, quitErr, cmd.Wait())
}

func hex(c, fallback color.Color) string {
	if c == nil {
		c = fallback
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

func (t *terminal) svg(fg, bg color.Color) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var back, front strings.Builder
	for y := range t.screen.Height() {
		for x := 0; x < t.screen.Width(); {
			// Only ASCII is set in runs: another character may come from a font of another width.
			first, from := t.screen.CellAt(x, y), x
			text := first.Content
			for x += max(first.Width, 1); x < t.screen.Width() && len(first.Content) == 1; x++ {
				next := t.screen.CellAt(x, y)
				if len(next.Content) != 1 || !next.Style.Equal(&first.Style) {
					break
				}
				text += next.Content
			}
			ink, paper := hex(first.Style.Fg, fg), hex(first.Style.Bg, bg)
			if first.Style.Attrs&uv.AttrReverse != 0 {
				ink, paper = paper, ink
			}
			left, top := margin+from*cellWidth, margin+y*cellHeight
			if paper != hex(bg, nil) {
				fmt.Fprintf(&back, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", left, top, (x-from)*cellWidth, cellHeight, paper)
			}
			weight := ""
			if first.Style.Attrs&uv.AttrBold != 0 {
				weight = ` font-weight="bold"`
			}
			left += (len(text) - len(strings.TrimLeft(text, " "))) * cellWidth
			if text = strings.TrimSpace(text); text != "" {
				fmt.Fprintf(&front, `<text x="%d" y="%d" fill="%s"%s>%s</text>`+"\n", left, top+14, ink, weight, html.EscapeString(text))
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" xml:space="preserve">
<rect width="%[1]d" height="%[2]d" rx="6" fill="%[3]s"/>
<g shape-rendering="crispEdges">
%[4]s</g>
<g font-family="DejaVu Sans Mono, Menlo, monospace" font-size="15">
%[5]s</g>
</svg>
`, 2*margin+t.screen.Width()*cellWidth, 2*margin+t.screen.Height()*cellHeight, hex(bg, nil), &back, &front)
}
