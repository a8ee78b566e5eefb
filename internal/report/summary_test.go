package report

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wouldbe-cli/wouldbe/session"
)

func TestASummaryFitsAndCountsEveryChange(t *testing.T) {
	review := &session.Review{}
	for i := range 300 {
		path := fmt.Sprintf("top%d/middle%d/file%d", i%31, i%4, i)
		review.Changes = append(review.Changes, &session.Change{Path: path, Section: session.Section(i % 3)})
	}
	for lines := 6; lines < 320; lines++ {
		summary, used, counted := Summarise(review, lines), 0, 0
		for _, section := range summary.Sections {
			used += 1 + len(section.Rows)
			for _, row := range section.Rows {
				counted += len(row.Changes)
			}
		}
		if used > lines || counted != 300 || summary.Shortened != (lines < 303) {
			t.Errorf("in %d lines: used %d, counted %d changes, shortened is %t", lines, used, counted, summary.Shortened)
		}
	}
}

func TestNoiseIsFoldedButAFlaggedChangeInItIsNot(t *testing.T) {
	var got []string
	for _, row := range Rows([]*session.Change{
		{Path: "build/a", Fold: "build", Section: session.SectionEdit},
		{Path: "build/hook", Fold: "build", Section: session.SectionFlagged},
		{Path: "build/z", Fold: "build", Section: session.SectionEdit},
	}, 10) {
		got = append(got, fmt.Sprintf("%q %d", row.Dir, len(row.Changes)))
	}
	if want := []string{`"build" 2`, `"" 1`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
