package tui

import (
	"github.com/wouldbe-cli/wouldbe/internal/packages"
)

// packageChanges sums up the change to one of the project's manifests or lockfiles. It returns nil for any other.
func (c *Change) packageChanges(content Content) packages.Changes {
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
		about = append(about, phrase{toneOfPackage(c), "  " + c.String()})
	}
	return about
}

// toneOfPackage warns of an install script, and of any unusual kind of change, such as a downgrade.
func toneOfPackage(c packages.Change) tone {
	switch {
	case c.NewInstallScript:
		return warn
	case c.Kind == packages.Added:
		return good
	case c.Kind == packages.Removed:
		return danger
	case c.Kind == packages.Upgraded:
		return plain
	}
	return warn
}
