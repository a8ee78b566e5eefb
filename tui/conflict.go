package tui

import (
	"bytes"
	"context"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A resolution is the text that the user chose for one region of a conflict. The zero resolution leaves the region
// open.
type resolution struct {
	// name says where the text came from, as in "mine" or "edited".
	name string
	text []byte
}

// A draft holds the resolutions chosen so far for one version of a conflict. A layout that is being built may be
// reading them, so the slice is never changed in place.
type draft struct {
	fingerprint string
	resolutions []resolution
}

// drafts holds the drafts by path.
type drafts map[string]draft

// resolutionsOf returns the resolutions of c's regions, or nil if they were chosen for another version of it.
func (d drafts) resolutionsOf(c *Change) []resolution {
	if found := d[c.Path]; found.fingerprint == c.Fingerprint && c.Conflict != "" {
		return found.resolutions
	}
	return nil
}

// A resolver lets the user resolve a conflict, region by region or for the whole file.
type resolver struct {
	app     *app
	actions *actions
	lister  *lister
	pane    *pane
	picks   *pickSet
	drafts  drafts
}

// commands takes the change under the cursor, or nil.
func (r *resolver) commands(c *Change) []command {
	if c == nil || c.Conflict == "" {
		return nil
	}
	p := r.pane
	hasRegions := p.doc != nil && p.doc.merged != nil
	if hasRegions && p.focused && !p.outdated() {
		return append(r.regionCommands(), r.mergeToolCommand())
	}
	whole := []command{
		bind("1", "keep my whole file", func() { r.take(c, Mine) }).inKeyBar("all mine"),
		bind("2", "take the session's whole file", func() { r.take(c, Theirs) }).inKeyBar("all session's"),
	}
	if hasRegions && !p.focused {
		byRegion := bind("enter", "", func() { p.focused = true }).inKeyBar("resolve by region")
		return slices.Concat([]command{byRegion}, whole, []command{r.mergeToolCommand()})
	}
	return whole
}

// regionCommands resolve the region under the pane's cursor.
func (r *resolver) regionCommands() []command {
	merged, index := r.pane.doc.merged, max(r.pane.hunk(), 0)
	region := merged.Conflicts()[index]
	return []command{
		bind("1", "keep my lines here", func() { r.resolveRegion(index, resolution{"mine", region.Ours}) }).inKeyBar("mine"),
		bind("2", "take the session's lines", func() { r.resolveRegion(index, resolution{"the session's", region.Theirs}) }).inKeyBar("session's"),
		bind("3", "keep both, mine first", func() { r.resolveRegion(index, resolution{"both", merged.Both(region)}) }).inKeyBar("both"),
		bind("e", "edit this region", func() { r.editRegion(index, region) }).inKeyBar("edit"),
		bind("0", "reopen this region", func() { r.resolveRegion(index, resolution{}) }),
	}
}

// resolveRegion records a resolution, and goes on to the next open region or offers to finish.
func (r *resolver) resolveRegion(index int, a resolution) {
	p := r.pane
	doc, resolutions := p.doc, make([]resolution, len(p.layout.hunks))
	copy(resolutions, r.drafts.resolutionsOf(&doc.change))
	resolutions[index], r.drafts[doc.change.Path] = a, draft{doc.change.Fingerprint, resolutions}
	p.invalidate()
	if a.name == "" {
		p.showHunk(index)
		return
	}
	for i := range around(index, len(resolutions), 1) {
		if resolutions[i].name == "" {
			p.showHunk(i)
			return
		}
	}
	p.showHunk(index)
	r.app.confirm(phrase{good, "Resolve " + doc.change.Path + "?"}, []phrase{
		{plain, "Every region has an answer. The result becomes the session's version, to review and pick like any other change."},
		{dim, "Your real file does not change until you commit."},
	}, "resolve", func() {
		r.actions.run("Resolving", func(ctx context.Context, _ Progress) error {
			content := doc.merged.Resolve(func(i int, _ diff.Conflict) []byte { return resolutions[i].text })
			return r.actions.session.Resolve(ctx, doc.change.Path, doc.change.Fingerprint, content)
		}, func() { r.resolved(&doc.change) })
	}, pickedChange{change: &doc.change})
}

// resolved forgets all that the user did with a conflict, so that its result is reviewed afresh.
func (r *resolver) resolved(c *Change) {
	r.picks.forget(c.Path)
	delete(r.drafts, c.Path)
	r.pane.clear()
	// The pane keeps the focus across a new listing only if it is still meant for the same path.
	r.pane.requested.path = c.Path
	r.app.say(good, "Resolved "+c.Path)
}

func (r *resolver) editRegion(index int, c diff.Conflict) {
	p := r.pane
	doc, text := p.doc, p.doc.merged.Marked(c, "mine", "session")
	if resolutions := r.drafts.resolutionsOf(&doc.change); index < len(resolutions) && resolutions[index].name != "" {
		text = resolutions[index].text
	}
	// A listing that arrived meanwhile could replace the document, and lose the edit with it.
	r.lister.pause()
	r.app.runInTerminal(func(t Terminal) (err error) {
		text, err = r.actions.session.EditText(r.app.ctx, t, doc.change.Path, text)
		return err
	}, func(err error) {
		r.lister.resume(0)
		switch {
		case err != nil:
			r.app.fail(err)
		case p.doc != doc:
			r.app.say(warn, "The file changed while you edited, so the region is still open.")
		case hasMarkers(text):
			r.app.say(warn, "The conflict markers are still there, so the region is still open.")
		default:
			r.resolveRegion(index, resolution{"edited", text})
		}
	})
}

func hasMarkers(text []byte) bool {
	return slices.ContainsFunc(linesOf(text), func(line []byte) bool {
		return bytes.HasPrefix(line, []byte("<<<<<<< mine")) || bytes.HasPrefix(line, []byte(">>>>>>> session"))
	})
}

// take settles a whole file for one side.
func (r *resolver) take(c *Change, side Side) {
	title, verb := "Keep your whole file?", "keep mine"
	effect := "All of the session's changes to it are dropped."
	if side == Theirs {
		title, verb = "Take the session's whole file?", "take it"
		effect = "When you commit it, it replaces your version, your own edits included."
	}
	r.app.confirm(phrase{warn, title}, []phrase{{strong, c.Path}, {plain, effect}}, verb, func() {
		r.actions.run("Resolving", func(ctx context.Context, _ Progress) error {
			return r.actions.session.Take(ctx, c.Path, c.Fingerprint, side)
		}, func() { r.resolved(c) })
	}, pickedChange{change: c})
}
