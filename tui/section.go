package tui

// A heading is one of the titles that the list is divided by. There is one for each Section, and two more for the
// changes of SectionEdit that need no reading.
type heading uint8

// The headings, in the order in which they are shown.
const (
	underConflicts heading = iota
	underFlagged
	underDeleted
	underChanged
	underMoved
	underGenerated
	underRepository
	underOutside
	underScratch
)

func headingOf(c *Change) heading {
	switch {
	case c.Section != SectionEdit || c.Fold != "":
	case c.MovedTo != "" && !c.Edited:
		return underMoved
	case c.Generated:
		return underGenerated
	}
	return [...]heading{
		SectionConflict: underConflicts, SectionFlagged: underFlagged, SectionDeleted: underDeleted, SectionEdit: underChanged,
		SectionRepository: underRepository, SectionOutside: underOutside, SectionScratch: underScratch,
	}[c.Section]
}

// A headingStyle is how the screen presents one heading.
type headingStyle struct {
	title string
	tone  tone
	// description fills the diff pane while the cursor is on the title.
	description string
}

var headings = [...]headingStyle{
	underConflicts:  {"Conflicts", danger, "These clash with your own work. Resolve them, or leave them unpicked."},
	underFlagged:    {"Look twice", warn, "These can run code later, or are otherwise worth a careful look."},
	underDeleted:    {"Deleted", danger, "A commit removes these. It can be undone."},
	underChanged:    {"Changed", plain, "What the session changed in the workspace."},
	underMoved:      {"Moved", dim, "These moved with their directory, and are otherwise the same. Any that were edited are above."},
	underGenerated:  {"Generated", dim, "Lockfiles, and generated or minified files. They land like any others if you pick them."},
	underRepository: {"Repository", plain, "Commits, branches and the index. Each entry is picked whole."},
	underOutside:    {"Outside the workspace", warn, "What the session changed elsewhere on this machine."},
	underScratch:    {"Caches and temporary", dim, "Caches and temporary files. They never conflict: the real file wins."},
}
