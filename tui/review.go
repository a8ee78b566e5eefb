package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// zoomBelow is the width under which the diff, while it has the focus, takes the whole screen.
const zoomBelow = 110

// A review is the main screen: a list of changes beside the diff of one.
type review struct {
	app  *app
	name string
	// session is nil until it has been opened, and in a read-only review of a checkpoint.
	session       Session
	reader        Reader
	readOnly      bool
	ended, closed bool

	list    *listing
	loading bool
	// epoch tells a listing from before an action, which is useless, from one after it.
	epoch int

	files  fileList
	pane   pane
	inDiff bool
	filter string
	query  query
	// seeking is the direction of a search that has just led to the file that is loading, or 0.
	seeking int

	marks []mark // by change
	sums  []sum  // by position in the outline
	tally tally
	journal
	drafts       map[string]draft // by path
	checkCommand string
	saved        []byte
	saves        bool

	asking   []string
	answers  int
	watching bool
}

func newReview(a *app, name string) *review {
	r := &review{app: a, name: name, list: newListing(Listing{}), loading: true, drafts: map[string]draft{}}
	r.files = fileList{outline: newOutline(nil, ""), folds: map[nodeKey]bool{}}
	r.pane = pane{want: format{context: 3, wrap: true}, anchor: -1}
	r.recount()
	return r
}

// listWidth is the width of the left pane, or 0 if it is hidden.
func (r *review) listWidth(width int) int {
	if r.inDiff && width < zoomBelow {
		return 0
	}
	return min(max(width*3/10, 36), 56, width/2)
}

func (r *review) paneWidth(width int) int {
	if left := r.listWidth(width); left > 0 {
		return width - left - 1
	}
	return width
}

func (r *review) settle(width, height int) {
	r.files.resize(len(r.files.rows), height)
	i := r.files.change()
	if i < 0 || r.list.Changes[i].Path != r.pane.requested.path {
		r.markViewed()
		r.pane.clear()
	}
	if i < 0 {
		r.inDiff = false
		return
	}
	r.pane.want.width = r.paneWidth(width)
	if !r.loading {
		r.load(&r.list.Changes[i])
	}
	r.seek()
	r.pane.settle(r.app, height)
}

func (r *review) waiting() bool {
	return r.loading || r.filter != r.files.filter || r.inDiff && r.pane.waiting()
}

// markViewed marks the file in the pane if its last row has been on the screen.
func (r *review) markViewed() {
	if doc := r.pane.doc; doc != nil && r.pane.sawEnd && !r.pane.markedByHand {
		if i, ok := r.list.byPath[doc.change.Path]; ok && r.list.Changes[i].Fingerprint == doc.change.Fingerprint {
			r.marks[i].viewed = true
		}
	}
}

func (r *review) countLabel() string {
	switch total := len(r.list.Changes); {
	case r.loading:
		return "reading…"
	case r.tally.picked > 0:
		return digits(r.tally.picked) + " of " + digits(total) + " picked"
	default:
		return text.Count(total, "change")
	}
}

func (r *review) draw(width, height int) []string {
	t := r.app.theme
	if len(r.list.Changes) == 0 {
		return append([]string{t.ruled(width, style{}, "", "")}, t.paragraphs(r.emptyText(), width, height)...)
	}
	var right []string
	switch n, w := r.files.current(), r.paneWidth(width); {
	case n == nil:
		right = append([]string{t.ruled(w, style{}, "", "")},
			t.paragraphs([]phrase{{dim, "No path matches the filter. Esc clears it."}}, w, height)...)
	case n.kind == fileNode:
		right = r.drawPane(w, height)
	default:
		right = r.drawGroup(n, w, height)
	}
	if r.listWidth(width) == 0 {
		return right
	}
	rows := r.drawFiles(r.listWidth(width))
	joint, wall := newLine(1, t.rule).add(style{}, "┬").String(), newLine(1, t.rule).add(style{}, "│").String()
	for i := range rows {
		rows[i] += joint + right[i]
		joint = wall
	}
	return rows
}

func (r *review) emptyText() []phrase {
	switch {
	case r.loading:
		return []phrase{{}, {dim, "Reading the changes…"}}
	case r.ended:
		return []phrase{{}, {good, r.app.log[len(r.app.log)-1] + "."}, {}, {plain, "Nothing is pending, so the session has ended."},
			{dim, "You can take that back with z now, or with `wouldbe undo` later."}}
	case r.readOnly:
		return []phrase{{}, {plain, "Nothing changed in " + r.name + "."}}
	case r.list.Running:
		return []phrase{{}, {plain, "Nothing is pending."}, {dim, "The session is running. Its changes will appear here as it makes them."}}
	}
	return []phrase{{}, {plain, "Nothing is pending."}}
}

func (r *review) commands() []command {
	leave := bind("q", "quit and keep the session", r.app.quit).hint("quit").pin()
	if r.readOnly {
		leave = bind("q", "back to the checkpoints", r.app.back).hint("back").pin()
	}
	sessions := bind("S", "other sessions", func() { r.app.push(newPicker(r.app)) })
	switch {
	case r.reader == nil:
		return []command{leave}
	case r.ended:
		return []command{bind("z", "undo", r.undo).hint("undo"), r.feedbackCommand().hint("feedback"),
			sessions.hint("sessions"), bind("enter esc", "", r.app.quit), leave}
	}
	all := r.listCommands()
	if r.inDiff {
		all = r.diffCommands()
	}
	all = slices.Concat(all, r.searchCommands(), r.viewCommands())
	if !r.readOnly {
		all = slices.Concat(r.conflictCommands(), r.pickCommands(), r.decideCommands(), all, r.toolCommands(), []command{sessions})
	}
	return append(all, leave)
}

func (r *review) pickCommands() []command {
	const nothing = "There is nothing to pick."
	n := r.files.current()
	if r.inDiff {
		return r.pickLineCommands()
	}
	return []command{
		bind("space", "pick this file or directory", func() { r.toggle(n) }).hint("pick").unless(n == nil, nothing),
		bind("a", "pick all that is listed", func() { r.toggle(&node{to: len(r.files.order)}) }).hint("all").unless(n == nil, nothing),
	}
}

func (r *review) listCommands() []command {
	f, n := &r.files, r.files.current()
	escape := bind("esc", "", func() {
		switch {
		case r.query != "":
			r.query = ""
		case r.filter != "":
			r.setFilter("")
		case r.readOnly:
			r.app.back()
		}
	})
	if r.filter != "" {
		escape = escape.hint("clear filter")
	}
	if n == nil {
		return []command{escape}
	}
	in := bind("enter l right tab ] v", "go into the diff", func() { r.inDiff = true }).hint("hunks")
	if n.kind != fileNode {
		in = bind("enter", "open or fold", func() { f.setFold(!f.isFolded(n)) }).hint("fold")
		if f.isFolded(n) {
			in = in.hint("open")
		}
	}
	return append([]command{
		escape, in,
		legend("] [", "in a diff: next, previous hunk"),
		legend("s v", "in a diff: split, select lines"),
		bind("l right", "", func() { f.setFold(false) }),
		bind("tab ] v", "", func() { r.inDiff = f.nextFile(1) }),
		bind("h left", "fold, or go to the parent", f.out),
		bind("f", "fold or open the directory", func() { f.setFold(!f.isFolded(n)) }),
	}, f.commands()...)
}

func (r *review) mouse(m tea.Mouse) {
	left := r.listWidth(r.app.width)
	if m.X >= left {
		if r.files.change() >= 0 && r.pane.mouse(m) {
			if r.inDiff = true; m.X-left <= 4 && !r.readOnly && !r.pane.waiting() {
				r.app.press(tea.KeyPressMsg{Code: tea.KeySpace})
			}
		}
		return
	}
	if !r.files.mouse(m) {
		return
	}
	r.inDiff = false
	if n := r.files.current(); m.X <= 3 && !r.readOnly {
		r.toggle(n)
	} else if n.kind != fileNode {
		r.files.setFold(!r.files.isFolded(n))
	}
}
