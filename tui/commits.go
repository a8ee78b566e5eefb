package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// commitCommands open the commits of the repository c, which may be nil, or those of every repository.
func (r *review) commitCommands(c *Change) (ofRow []command, ofAll command) {
	source, canRead := r.actions.session.(CommitReader)
	open := func(repository string) func() {
		return func() { openCommits(r.app, source, repository, r.pane.want) }
	}
	if canRead && c != nil && c.HasCommits {
		ofRow = []command{bind("enter", "step through its commits", open(c.Path)).inKeyBar("commits")}
	}
	return ofRow, bind("L", "step through all commits", open("")).blockedIf(!canRead, noCommits)
}

const noCommits = "There are no new commits."

func openCommits(a *app, source CommitReader, repository string, f format) {
	var commits Commits
	a.start("Reading the commits", func(ctx context.Context, _ Progress) (err error) {
		commits, err = source.Commits(ctx, repository)
		return err
	}, func(err error) {
		switch {
		case err != nil:
			a.fail(err)
		case len(commits.List) == 0:
			a.say(warn, noCommits)
		default:
			a.push(&commitScreen{browser: newReadOnlyBrowser(a, "Changes", commits.List[0].Reader, f), commits: commits})
			a.say(warn, commits.foldedNotice())
		}
	})
}

func (c Commits) foldedNotice() string {
	if c.Folded == 0 {
		return ""
	}
	return text.Count(c.Folded, "earlier commit") + " folded: see `wouldbe diff --commits --all`."
}

// A commitScreen shows one commit of a list: its author and message above a browser of its changes.
type commitScreen struct {
	*browser
	commits Commits
	index   int
	// header is the rows between the commit's title and the browser. If cut is set, it lacks some of the text.
	header []phrase
	cut    bool
}

func (s *commitScreen) current() *Commit { return &s.commits.List[s.index] }

func (s *commitScreen) show(index int) {
	s.pane.clear()
	s.index, s.browser = index, newReadOnlyBrowser(s.app, "Changes", s.commits.List[index].Reader, s.pane.want)
}

// about returns the text of the header, with at most that many lines of the message.
func (c *Commit) about(lines int) []phrase {
	about := []phrase{{dim, c.Author + "  " + c.Date}}
	for _, remark := range c.Remarks {
		about = append(about, phrase{dim, remark})
	}
	for _, line := range c.Message[:min(len(c.Message), lines)] {
		about = append(about, phrase{plain, line})
	}
	return about
}

func (s *commitScreen) prepare(width, height int) {
	// The diff keeps at least two thirds of the screen. The text is cut before it is wrapped, since a message
	// may be huge and this runs after every event.
	room := max(height/3, 2)
	about := s.current().about(room + 1)
	for i := range about {
		about[i].text = about[i].text[:min(len(about[i].text), maxCluster*width*(room+1))]
	}
	s.header = wrap(about, width-2)
	if s.cut = len(s.header) > room; s.cut {
		s.header = s.header[:room]
	}
	s.browser.prepare(width, s.browserHeight(height))
}

// browserHeight returns how many rows of the body are left below the header and the browser's own rule.
func (s *commitScreen) browserHeight(height int) int { return max(height-len(s.header)-1, 1) }

func (s *commitScreen) draw(width, height int) []string {
	t, c := s.app.theme, s.current()
	position := text.Number(s.index+1) + " of " + text.Number(len(s.commits.List))
	if s.commits.Folded > 0 {
		position += ", " + text.Number(s.commits.Folded) + " folded"
	}
	if s.cut {
		position = "M shows more · " + position
	}
	title := keepStart(c.shortID()+" "+c.Refs, max(width-widthOf(position)-7, 8))
	rows := slices.Concat(
		[]string{t.ruled(width, t.accent.with(bold), title, position)},
		t.paragraphs(s.header, width, len(s.header)),
		s.drawPanes(width, s.browserHeight(height), []phrase{{}, {dim, "This commit shows no change to a file."}}))
	return rows[:min(len(rows), height+1)]
}

func (c *Commit) shortID() string { return c.ID[:min(len(c.ID), 7)] }

func (s *commitScreen) mouse(m tea.Mouse) {
	if m.Y -= len(s.header) + 1; m.Y >= 0 {
		s.browser.mouse(m)
	}
}

func (s *commitScreen) commands() []command {
	step := func(by int) func() { return func() { s.show(s.index + by) } }
	return slices.Concat([]command{
		bind(")", "next commit", step(1)).inKeyBar("next").blockedIf(s.index == len(s.commits.List)-1, "This is the last commit."),
		bind("(", "previous commit", step(-1)).inKeyBar("previous").blockedIf(s.index == 0, "This is the first commit."),
		bind("L", "list the commits", func() { s.app.push(newCommitList(s)) }).inKeyBar("commits"),
		bind("M", "the whole message", s.showMessage).inKeyBar("message"),
	}, s.browseCommands(s.app.back), []command{bind("q", "back to the changes", s.app.back).inKeyBar("back").pin()})
}

func (s *commitScreen) showMessage() {
	c := s.current()
	about := append([]phrase{{dim, c.ID}, {dim, c.Refs}}, c.about(len(c.Message))...)
	s.app.push(&textPage{app: s.app, title: "Commit " + c.shortID(), render: func(width int) []string {
		return s.app.theme.paragraphs(about, width, len(wrap(about, width-2)))
	}})
}

// A commitList lets the user choose which commit a commitScreen shows.
type commitList struct {
	menu
	screen *commitScreen
}

func newCommitList(s *commitScreen) *commitList {
	return &commitList{menu{scroller: scroller{cursor: s.index}, app: s.app, loaded: true}, s}
}

func (l *commitList) prepare(_, height int) { l.resize(len(l.screen.commits.List), height) }

func (l *commitList) commands() []command {
	return append(l.scroller.commands(),
		bind("enter l right", "show this commit", func() {
			l.screen.show(l.cursor)
			l.app.back()
		}).inKeyBar("show"),
		bind("esc h q L", "back", l.app.back).inKeyBar("back").pin())
}

func (l *commitList) draw(width, _ int) []string {
	t, commits := l.app.theme, l.screen.commits
	title := "Commits, oldest first"
	if commits.Folded > 0 {
		title += ", after " + text.Number(commits.Folded) + " that are folded"
	}
	return l.drawRows(title, noCommits, width, func(row *rowBuilder, i int) {
		c, mark := &commits.List[i], " "
		if c.Flagged {
			mark = "!"
		}
		row.add(t.warn.with(bold), mark).column(t.accent, c.shortID(), 7).column(t.dim, c.Refs, min(width/4, 32))
		if len(c.Message) > 0 {
			row.add(style{}, keepStart(c.Message[0], row.room))
		}
	})
}
