package tui

// A sectionStyle is how the screen presents one Section.
type sectionStyle struct {
	title string
	tone  tone
	// description fills the diff pane while the cursor is on the section's title.
	description string
}

// sections has everything that the screen shows about each Section.
var sections = [...]sectionStyle{
	SectionConflict:   {"Conflicts", danger, "These clash with your own work. Resolve them, or leave them unpicked."},
	SectionFlagged:    {"Look twice", warn, "These can run code later, or are otherwise worth a careful look."},
	SectionDeleted:    {"Deleted", danger, "A commit removes these. It can be undone."},
	SectionEdit:       {"Changed", plain, "What the session changed in the workspace."},
	SectionRepository: {"Repository", plain, "Commits, branches and the index. Each entry is picked whole."},
	SectionOutside:    {"Outside the workspace", warn, "What the session changed elsewhere on this machine."},
	SectionScratch:    {"Caches and temporary", dim, "Caches and temporary files. They never conflict: the real file wins."},
}
