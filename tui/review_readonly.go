package tui

// A readOnlyReview is the screen for changes that can be read but not picked, such as those of a
// checkpoint.
type readOnlyReview struct {
	*browser
	name string
}

func newReadOnlyReview(a *app, name string, reader Reader, f format) *readOnlyReview {
	return &readOnlyReview{newReadOnlyBrowser(a, "Changes in "+name, reader, f), name}
}

func newReadOnlyBrowser(a *app, title string, reader Reader, f format) *browser {
	b := newBrowser(a, title, false, noAnnotations{})
	b.lister.reader, b.pane.want = reader, f
	b.reload()
	return b
}

func (r *readOnlyReview) draw(width, height int) []string {
	return r.drawPanes(width, height, []phrase{{}, {plain, "Nothing changed in " + r.name + "."}})
}

func (r *readOnlyReview) commands() []command {
	return append(r.browseCommands(r.app.back), bind("q", "back to the checkpoints", r.app.back).inKeyBar("back").pin())
}

type noAnnotations struct{}

func (noAnnotations) hasNote(string) bool               { return false }
func (noAnnotations) annotationsOf(*Change) annotations { return annotations{} }
