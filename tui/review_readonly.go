package tui

import "context"

// A readOnlyReview is the screen for changes that can be read but not picked, such as those of a
// checkpoint.
type readOnlyReview struct {
	*browser
	// period is when the changes were made, as in "in checkpoint 3".
	period string
}

// openReadOnlyReview shows the changes of the Reader that find returns, which may take a while.
func openReadOnlyReview(a *app, period string, f format, find func(context.Context) (Reader, error)) {
	var reader Reader
	a.start("Reading", func(ctx context.Context, _ Progress) (err error) {
		reader, err = find(ctx)
		return err
	}, func(err error) {
		if err != nil {
			a.fail(err)
			return
		}
		a.push(&readOnlyReview{newReadOnlyBrowser(a, "Changes "+period, reader, f), period})
		a.say(dim, "Changes "+period+", to read only. q goes back.")
	})
}

func newReadOnlyBrowser(a *app, title string, reader Reader, f format) *browser {
	b := newBrowser(a, title, false, noAnnotations{})
	b.lister.reader, b.pane.want = reader, f
	b.reload()
	return b
}

func (r *readOnlyReview) draw(width, height int) []string {
	return r.drawPanes(width, height, []phrase{{}, {plain, "Nothing changed " + r.period + "."}})
}

func (r *readOnlyReview) commands() []command {
	return append(r.browseCommands(r.app.back), bind("q", "back", r.app.back).inKeyBar("back").pin())
}

type noAnnotations struct{}

func (noAnnotations) hasNote(string) bool                         { return false }
func (noAnnotations) isCulprit(*Change) bool                      { return false }
func (noAnnotations) originsOf(context.Context, *Change) []Origin { return nil }
func (noAnnotations) annotationsOf(*Change) annotations           { return annotations{} }
