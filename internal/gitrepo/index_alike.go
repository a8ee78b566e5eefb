package gitrepo

import "github.com/wouldbe-cli/wouldbe/tree"

// StageAlike reports whether two files are indexes with the same entries, whatever times and caches they
// hold. A file that cannot be read as a plain index is like no other.
func StageAlike(a, b tree.Node) bool {
	if a.Kind != tree.File || b.Kind != tree.File || max(a.Size, b.Size) > maxMetadata {
		return false
	}
	dataA, errA := a.Bytes()
	dataB, errB := b.Bytes()
	if errA != nil || errB != nil {
		return false
	}
	for _, format := range []objectFormat{formatSHA1, formatSHA256} {
		entriesA, errA := parseIndex(dataA, format)
		entriesB, errB := parseIndex(dataB, format)
		if errA == nil && errB == nil {
			return len(indexOf(entriesA).differences(indexOf(entriesB))) == 0
		}
	}
	return false
}
