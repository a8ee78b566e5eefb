package head

import (
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/outline"
	"github.com/wouldbe-cli/wouldbe/snapshot"
)

// OnlyLook says that nothing will be decided under this lock. The head may then be taken from its listing.
func (h *Head) OnlyLook() { h.onlyLooks = true }

// mayHaveListing reports whether nothing can write to the head without counting that. A power loss may have taken files
// that were listed.
func mayHaveListing(h *Head) bool { return !h.Running && !h.meta.Frozen && !h.meta.Unsynced() }

// recallListing returns the listing, if it may be used. A decision looks at every file, and removes the listing, so
// that one which is wrong after all cannot make each review disagree with its commit.
func recallListing(h *Head) outline.Listing {
	if h.onlyLooks && mayHaveListing(h) {
		return outline.ReadListing(h.Dir.ListingFile(), h.meta.Writes)
	}
	_ = disk.RemoveIfThere(h.Dir.ListingFile()) // If it stays, the next write still puts it out of date.
	return outline.Listing{}
}

// rememberListing takes what listTouched has found.
func rememberListing(h *Head, touched [][]snapshot.Touch) {
	if mayHaveListing(h) {
		outline.WriteListing(h.Dir.ListingFile(), h.meta.Writes, touched)
	}
}
