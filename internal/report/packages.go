package report

import (
	"github.com/wouldbe-cli/wouldbe/internal/packages"
	"github.com/wouldbe-cli/wouldbe/session"
)

// readPackageChanges reads and compares both sides of one of the project's manifests or lockfiles. It returns nil for
// any other file, without reading it.
func readPackageChanges(c *session.Change) packages.Changes {
	if c.Fold != "" || c.Scratch || !packages.Lists(c.Path) {
		return nil
	}
	before, after, err := c.Sides(false)
	if err != nil {
		return nil // The file has changed since the review.
	}
	return packages.Compare(c.Path, before.Data, after.Data)
}

// CountPackages describes the change to a manifest or a lockfile as in "3 packages added", or returns "".
func CountPackages(c *session.Change) string { return readPackageChanges(c).Counts() }

type packageJSON struct {
	Name string        `json:"name"`
	Kind packages.Kind `json:"change"`
	From string        `json:"from,omitempty"`
	To   string        `json:"to,omitempty"`
}

func packageOf(c packages.Change) packageJSON { return packageJSON{c.Name, c.Kind, c.From, c.To} }
