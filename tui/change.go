package tui

import (
	"fmt"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

func (c *Change) hasFile() bool { return c.Before.Kind == tree.File || c.After.Kind == tree.File }

// hasContent reports whether Reader.Content may be called for the change.
func (c *Change) hasContent() bool { return c.hasFile() && len(c.Summary) == 0 }

func (c *Change) isDirectory() bool {
	return c.After.Kind == tree.Directory || c.After.Kind == tree.Absent && c.Before.Kind == tree.Directory
}

func (c *Change) changesMode() bool {
	return c.Before.Kind == c.After.Kind && c.Before.Perm != c.After.Perm
}

// isNoise reports whether the change is to an ignored, cached or temporary file.
func (c *Change) isNoise() bool { return c.Fold != "" || c.Section == SectionScratch }

// needsReading reports whether a person should look at the change itself, and not only at its row.
func (c *Change) needsReading() bool {
	under := headingOf(c)
	isFoldedAway := under == underMoved || under == underGenerated || c.isNoise()
	return under <= underFlagged || !isFoldedAway
}

func (c *Change) size() int64 {
	if c.Status == Deleted {
		return c.Before.Size
	}
	return c.After.Size
}

// describe puts into words all of a change but its lines.
func describe(c *Change) (about []phrase) {
	add := func(t tone, format string, args ...any) {
		about = append(about, phrase{t, fmt.Sprintf(format, args...)})
	}
	if c.Conflict != "" {
		add(danger, "! Conflict: %s", c.Conflict)
	}
	for _, flag := range c.Flags {
		add(warn, "! %s", flag)
	}
	if len(c.Summary) > 0 {
		for _, line := range c.Summary {
			add(plain, "%s", line)
		}
		if c.HasCommits {
			add(dim, "Enter steps through the commits.")
		}
		return about
	}
	switch {
	case c.Status == Renamed:
		add(plain, "Renamed from %s", c.OldPath)
	case c.Status == Added && (c.After.Kind != tree.File || c.After.Perm&0o7111 != 0):
		add(plain, "New %s", c.After.describe())
	case c.Status == Deleted && c.Before.Kind != tree.File:
		add(plain, "Deleted %s", c.Before.describe())
	case c.Status == TypeChanged:
		add(plain, "Was a %s", c.Before.describe())
		add(plain, "Now a %s", c.After.describe())
	}
	if c.changesMode() {
		add(plain, "Mode %o → %o", c.Before.Perm, c.After.Perm)
	}
	if c.Before.Kind == tree.Symlink && c.After.Kind == tree.Symlink {
		add(danger, "- symlink to %s", c.Before.Target)
		add(good, "+ symlink to %s", c.After.Target)
	}
	if len(about) == 0 && !c.hasFile() {
		add(dim, "The attributes of this %s changed.", c.After.Kind)
	}
	return about
}

func (v Version) describe() string {
	if v.Kind == tree.Symlink {
		return "symlink to " + v.Target
	}
	return fmt.Sprintf("%s, mode %o", v.Kind, v.Perm)
}

func sizes(c *Change) string {
	if c.Before.Kind == tree.File && c.After.Kind == tree.File {
		return text.Size(c.Before.Size) + " → " + text.Size(c.After.Size)
	}
	return text.Size(max(c.Before.Size, c.After.Size))
}
