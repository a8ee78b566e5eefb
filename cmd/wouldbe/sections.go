package main

import (
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tui"
)

// A sectionStyle says how one section of a review is shown.
type sectionStyle struct {
	// heading and color are for the summary.
	heading string
	color   color
	// onScreen is the same section on the review screen.
	onScreen tui.Section
}

// sectionStyles is indexed by session.Section.
var sectionStyles = [...]sectionStyle{
	session.SectionConflict:   {"Conflicts", red, tui.SectionConflict},
	session.SectionFlagged:    {"Look twice", yellow, tui.SectionFlagged},
	session.SectionDeleted:    {"Deleted", red, tui.SectionDeleted},
	session.SectionEdit:       {"Changed", bold, tui.SectionEdit},
	session.SectionRepository: {"Repository", bold, tui.SectionRepository},
	session.SectionOutside:    {"Outside the workspace", magenta, tui.SectionOutside},
	session.SectionScratch:    {"Caches and temporary files", faint, tui.SectionScratch},
}
