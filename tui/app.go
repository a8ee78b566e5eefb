package tui

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// A screen fills the space between the title bar and the two rows at the bottom.
type screen interface {
	// prepare runs after every event. It starts to load whatever a body of this height lacks.
	prepare(width, height int)
	// waiting reports whether keys must be held back until something has loaded.
	waiting() bool
	// draw returns a rule, and then height rows.
	draw(width, height int) []string
	commands() []command
	// mouse takes a click or a turn of the wheel, with Y counted from the body's first row.
	mouse(m tea.Mouse)
}

// app is the Bubble Tea model. It routes events to the top screen, and runs work off the event loop.
type app struct {
	ctx  context.Context
	opts Options

	width, height int
	profile       colorprofile.Profile
	theme         *theme

	screens []screen
	// review is that of the open session, or nil.
	review  *review
	dialog  dialog
	message phrase

	typed []tea.KeyPressMsg // These keys wait for a job or a screen.
	cmds  []tea.Cmd
	job   *job
	busy  sync.Mutex // A job holds this while it works.

	log, feedback []string
	fatal         error
}

// A callback is returned by background work, and runs on the event loop to apply the result.
type callback func()

func newApp(ctx context.Context, opts Options, profile colorprofile.Profile) *app {
	return &app{ctx: ctx, opts: opts, profile: profile, theme: newTheme(profile, guessDark())}
}

func (a *app) Init() tea.Cmd {
	switch {
	case len(a.screens) > 0: // The dashboard is there already.
	case a.opts.Session == "":
		a.push(newSessionList(a))
	default:
		a.openSession(a.opts.Session)
	}
	a.cmds = append(a.cmds, tea.RequestBackgroundColor)
	return a.flush()
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case callback:
		msg()
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		a.theme = newTheme(a.profile, msg.IsDark())
	case tea.KeyPressMsg:
		a.receive(msg)
	case tea.PasteMsg:
		if in, ok := a.dialog.(*input); ok {
			in.insert(msg.Content)
		}
	case tea.MouseClickMsg:
		a.mouse(msg.Mouse())
	case tea.MouseWheelMsg:
		a.mouse(msg.Mouse())
	}
	for a.width > 0 {
		a.top().prepare(max(a.width, minWidth), a.bodyHeight())
		if len(a.typed) == 0 || a.waiting() {
			break
		}
		next := a.typed[0]
		a.typed = a.typed[1:]
		a.press(next)
	}
	return a, a.flush()
}

func (a *app) flush() tea.Cmd {
	cmd := tea.Batch(a.cmds...)
	a.cmds = nil
	return cmd
}

func (a *app) top() screen     { return a.screens[len(a.screens)-1] }
func (a *app) push(s screen)   { a.screens = append(a.screens, s) }
func (a *app) bodyHeight() int { return max(a.height-4, 1) }
func (a *app) waiting() bool   { return a.job != nil || a.dialog == nil && a.top().waiting() }

// back closes the top screen, or quits from the last.
func (a *app) back() {
	if len(a.screens) == 1 {
		a.quit()
		return
	}
	a.screens = a.screens[:len(a.screens)-1]
}

func (a *app) quit() { a.typed, a.cmds = nil, append(a.cmds, tea.Quit) }

// receive queues a key, so that a key typed during a slow listing acts on the finished listing.
func (a *app) receive(k tea.KeyPressMsg) {
	switch {
	case k.String() == "ctrl+c" && a.job != nil:
		a.typed = nil
		a.job.cancel()
	case k.String() == "ctrl+c":
		a.quit()
	case k.String() == "q" && a.job == nil && len(a.typed) == 0:
		a.press(k)
	default:
		a.typed = append(a.typed, k)
	}
}

func (a *app) press(k tea.KeyPressMsg) {
	a.message = phrase{}
	if a.review != nil && k.String() != "q" {
		a.review.used = true
	}
	if a.dialog != nil {
		a.dialog.press(k)
		return
	}
	switch c := findCommand(a.commands(), k); {
	case c == nil:
	case c.blocked != "":
		a.say(warn, c.blocked)
	default:
		c.run()
	}
}

func (a *app) mouse(m tea.Mouse) {
	m.Y -= 2 // The title bar and a rule are above the body.
	inBody := m.Y >= 0 && m.Y < a.bodyHeight()
	if inBody && a.dialog == nil && !a.waiting() {
		if a.review != nil {
			a.review.used = true
		}
		a.top().mouse(m)
	}
}

// commands are those that apply now: the top screen's, and those that work everywhere.
func (a *app) commands() []command {
	var all []command
	if a.review != nil {
		all = a.review.inbox.commands()
	}
	all = append(all, a.top().commands()...)
	if _, reading := a.top().(*textPage); !reading {
		all = append(all, bind("?", "help", func() { a.push(newHelp(a, a.commands())) }).inKeyBar("help").pin())
	}
	return append(all, bind("ctrl+z", "", func() { a.cmds = append(a.cmds, tea.Suspend) }))
}

// shortPath returns a path as it is shown, with ~ for the home directory.
func (a *app) shortPath(path string) string {
	if rest, inHome := strings.CutPrefix(path, a.opts.Home+"/"); inHome && a.opts.Home != "" {
		return "~/" + rest
	} else if strings.HasPrefix(path, "~/") {
		return "./" + path // This one is in the workspace.
	}
	return path
}

func (a *app) say(t tone, text string) { a.message = phrase{t, text} }

// fail shows an error. It drops the keys typed ahead, which assumed that the action would succeed.
func (a *app) fail(err error) {
	if errors.Is(err, context.Canceled) {
		a.typed, a.message = nil, phrase{warn, "Interrupted."}
		return
	}
	body := []phrase{{plain, err.Error()}}
	if next := hint.Of(err); next != "" {
		body = append(body, phrase{}, phrase{dim, "hint: " + next})
	}
	a.typed, a.dialog = nil, &box{app: a, title: phrase{danger, "That did not work"}, body: body}
}

// spawn runs work in the background, and then the callback that it returns on the event loop.
func (a *app) spawn(work func() callback) {
	a.cmds = append(a.cmds, func() tea.Msg { return work() })
}

func (a *app) after(d time.Duration, s callback) {
	a.cmds = append(a.cmds, tea.Tick(d, func(time.Time) tea.Msg { return s }))
}

// openSession replaces every screen with a session's review.
func (a *app) openSession(name string) {
	if err := a.closeSession(); err != nil {
		a.fail(err)
	}
	a.review = newReview(a, name)
	a.screens = []screen{a.review}
	a.review.open()
}

func (a *app) closeSession() error {
	r := a.review
	if r == nil {
		return nil
	}
	a.review = nil
	if text := r.feedback.textOnQuit(); text != "" {
		a.feedback = append(a.feedback, text)
	}
	return r.close()
}
