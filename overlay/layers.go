// Package overlay mounts, probes, reads and edits the layers of the kernel's overlayfs, in the
// userxattr format.
package overlay

// Layers are the directories that hold a session's changes to the tree at Root.
//
// Every layer mirrors Root: a change to Root/a/b is at Upper/a/b, however many mounts it takes to
// cover Root. So the layers stay valid when the machine's mounts change between runs.
type Layers struct {
	// Root is the real directory that the layers stand for.
	Root string
	// Lower is the bottom of the stack: Root itself, or a snapshot of it.
	Lower string
	// Sealed are read-only layers between Upper and Lower, topmost first. Forks share them.
	Sealed []string
	// Upper takes the writes.
	Upper string
	// Work is scratch space on Upper's filesystem. Nothing in it outlives a mount.
	Work string
}
