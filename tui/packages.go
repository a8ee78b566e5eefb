package tui

import (
	"github.com/wouldbe-cli/wouldbe/internal/packages"
)

// packagesOf sums up the change to one of the project's manifests or lockfiles. It returns nil for any other.
func packagesOf(c *Change, content Content) packages.Changes {
	if c.isNoise() {
		return nil
	}
	return packages.Compare(c.Path, content.Before, content.After)
}

// describePackages returns a heading, and a line for each package.
func describePackages(changes packages.Changes) (about []phrase) {
	if len(changes) > 1 {
		about = []phrase{{strong, changes.Counts()}}
	}
	for _, c := range changes {
		t := map[packages.Kind]tone{packages.Added: good, packages.Removed: danger, packages.Upgraded: plain}[c.Kind]
		if isUnusual := t == plain && c.Kind != packages.Upgraded; isUnusual || c.NewInstallScript {
			t = warn
		}
		about = append(about, phrase{t, "  " + c.String()})
	}
	return about
}
