package base

import (
	"bytes"
	"slices"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/revert"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Choose sets the pair's base to the version in the record that the session built on. If the evidence
// leaves that open, and the choice would change what a commit writes, the pair is Unknown.
func (l *Ledger) Choose(r *Record, p *Pair) {
	p.Base, p.Same = Nothing, p.Head.Exists() && r.Same == p.Head.Stamp()
	versions := make([]tree.Node, len(r.Versions))
	for i, v := range r.Versions {
		versions[i] = l.blobs.Node(v)
	}
	wasAbsent := len(versions) == 0 || len(versions) == 1 && !versions[0].Exists()
	var base *tree.Node
	switch {
	case !r.Unsure && wasAbsent:
		base, p.KeptOut = Nothing, r.isKeptOut() && !p.Head.Exists()
	case !r.Unsure && len(versions) == 1:
		base, p.Observed = &versions[0], !r.Landed
	case r.Unsure && !r.settledByRead(*p.Head):
		base = equalVersion(versions, *p.Head)
	case p.Head.IsDir() || !p.Head.Exists() && onlyDirs(versions):
		base = latestDir(versions, *p.Head)
	default:
		c := choice{r, versions, *p.Head}
		base = c.base()
		p.Ambiguous, p.RestsOnRead = base == nil, c.lacksLatestRead()
	}
	if p.Unknown = base == nil; !p.Unknown {
		p.Base = base
	}
}

// isKeptOut is for the record of an absent base. It has nothing to list, so it is Listed only if a real entry was hidden.
func (r *Record) isKeptOut() bool { return r.Listed && !r.Landed }

// settledByRead reports whether the session has read a version that came after the one that nobody saw.
func (r *Record) settledByRead(head tree.Node) bool {
	onlyFiles := !r.hasDir() && !head.IsDir()
	return r.MissedStart && onlyFiles && slices.Contains(r.Uses, Read)
}

// equalVersion returns the latest of versions that is just like the head, or nil. If there is one, the
// session has changed nothing, even if the path also had a version that nobody saw.
func equalVersion(versions []tree.Node, head tree.Node) *tree.Node {
	for i, v := range slices.Backward(versions) {
		if head.Exists() && sameVersion(v, head) {
			return &versions[i]
		}
	}
	return nil
}

func onlyDirs(versions []tree.Node) bool {
	return !slices.ContainsFunc(versions, func(v tree.Node) bool { return v.Exists() && !v.IsDir() })
}

// latestDir chooses the base of a directory, for which reads are no evidence. It prefers the latest
// version with the head's mode and attributes, and then the latest directory.
func latestDir(versions []tree.Node, head tree.Node) *tree.Node {
	if equal := equalVersion(versions, head); equal != nil {
		return equal
	}
	for i, v := range slices.Backward(versions) {
		if v.IsDir() {
			return &versions[i]
		}
	}
	return &versions[0]
}

// A choice picks a file's base from the versions that the real file had before the session wrote it.
type choice struct {
	record   *Record
	versions []tree.Node
	head     tree.Node
}

// base returns the version that the head was built on, or nil if that is not clear.
func (c choice) base() *tree.Node {
	// The user's deletion is left out, since the session may have renamed the file, and only a base that exists can show that.
	if c.endsInSharedDeletion() {
		c.versions = c.versions[:len(c.versions)-1]
	}
	built := c.latestKept(c.latestRead())
	if c.recreated(built) {
		return Nothing
	}
	// The session deleted a file of the user's that it never read.
	if !c.head.Exists() && !c.versions[built].Exists() {
		return nil
	}
	for i := range c.versions {
		if c.mayBeBaseInstead(i, built) && !c.sameOutcome(c.versions[built], c.versions[i]) {
			return nil
		}
	}
	return &c.versions[built]
}

// endsInSharedDeletion reports whether the last version is the user's deletion, which still stands, and the session
// has no file there either.
func (c choice) endsInSharedDeletion() bool {
	last := len(c.versions) - 1
	endsInDeletion := last > 0 && !c.versions[last].Exists()
	if !endsInDeletion || c.head.Exists() {
		return false
	}
	live, err := tree.Live().Stat(c.record.Path)
	return err == nil && !live.Exists()
}

// latestRead returns the index of the latest version that the session read, or else of the first.
func (c choice) latestRead() int {
	for i := range slices.Backward(c.versions) {
		if c.record.use(i) == Read {
			return i
		}
	}
	return 0
}

// lacksLatestRead reports whether the head is a file without some edit of the latest save that counts as read.
func (c choice) lacksLatestRead() bool {
	read := c.latestRead()
	return read > 0 && c.head.Kind == tree.File && !c.headKeeps(c.versions[read-1], c.versions[read])
}

// latestKept returns the index of the latest version after from whose edits are all in the head, or
// else from. This finds the base of an append or a chmod, which builds on a file without reading it.
func (c choice) latestKept(from int) int {
	for i := len(c.versions) - 1; i > from; i-- {
		if c.headKeeps(c.versions[from], c.versions[i]) {
			return i
		}
	}
	return from
}

// headKeeps reports whether the head has all that the user changed between two versions.
func (c choice) headKeeps(earlier, later tree.Node) bool {
	if sameVersion(earlier, later) || sameVersion(later, c.head) {
		return true
	}
	keepsAttrs := sameAttrs(earlier, later) || sameAttrs(later, c.head)
	if !keepsAttrs || later.Kind != tree.File || c.head.Kind != tree.File {
		return false
	}
	texts, ok := contents(earlier, later, c.head)
	return ok && revert.Keeps(texts[0], texts[1], texts[2])
}

// recreated reports whether the user deleted the file, and the session then made an unrelated one.
func (c choice) recreated(built int) bool {
	last := len(c.versions) - 1
	userDeleted := last > built && !c.versions[last].Exists()
	return userDeleted && c.head.Exists() && c.headIsNearer(tree.Node{}, c.versions[built])
}

// mayBeBaseInstead reports whether the session may have built on version i instead of version built.
// A later version may be the base if nothing watched the session's reads of it. An earlier version may
// be the base if the head is nearer to it: a command may write back what it read an hour ago, even
// though it has read the file again since.
func (c choice) mayBeBaseInstead(i, built int) bool {
	use := c.record.use(i)
	if i > built {
		// For the old name of a renamed file, the choice is made again with what the new name holds.
		isOldName := c.record.MergedInto != "" && !c.head.Exists()
		// A write that changes nothing has a purpose only if the session read the save, and is taking it back.
		mayTakeBack := use == maybeRead || use == unreadOnceWatched && sameContent(c.versions[built], c.head)
		readIsPossible := use == UseUnknown || mayTakeBack
		return readIsPossible && c.versions[i].Exists() && !isOldName && !c.headPredates(c.versions[i])
	}
	couldBeKnown := i == 0 || !use.isUnread()
	return i < built && couldBeKnown && c.headIsNearer(c.versions[i], c.versions[built])
}

// headPredates reports whether the session had last written its file before a version was saved. The record of a renamed
// file's old name can have such versions, since a whiteout has no time of its own.
func (c choice) headPredates(version tree.Node) bool {
	return c.head.Btime != 0 && max(c.head.Btime, c.head.Mtime) < min(version.Mtime, version.Ctime)
}

// headIsNearer reports whether the head is strictly nearer to one version than to another.
func (c choice) headIsNearer(version, other tree.Node) bool {
	if !c.head.Exists() || sameContent(other, c.head) {
		return false
	} else if sameContent(version, c.head) {
		return true
	}
	texts, ok := contents(version, other, c.head)
	return ok && allText(texts) && revert.LinesApart(texts[0], texts[2]) < revert.LinesApart(texts[1], texts[2])
}

// sameOutcome reports whether a commit would write the same with either version as the base.
func (c choice) sameOutcome(a, b tree.Node) bool {
	if sameVersion(a, b) {
		return true
	}
	live, err := tree.Live().Stat(c.record.Path)
	allFiles := !slices.ContainsFunc([]tree.Node{a, b, live, c.head}, func(n tree.Node) bool { return n.Kind != tree.File })
	if err != nil || !allFiles || !sameAttrs(a, b) {
		return false
	}
	texts, ok := contents(a, b, live, c.head)
	if !ok || !allText(texts) {
		return false
	}
	onA, onB := diff.Merge(texts[0], texts[2], texts[3]), diff.Merge(texts[1], texts[2], texts[3])
	return onA.Clean() && onB.Clean() && bytes.Equal(onA.Bytes(), onB.Bytes())
}

// contents reads files, with an absent one as empty. ok is false if any node is not a file, is too
// large or cannot be read.
func contents(nodes ...tree.Node) (all [][]byte, ok bool) {
	for _, n := range nodes {
		if !n.Exists() {
			all = append(all, nil)
			continue
		} else if n.Kind != tree.File || n.Size > diff.MaxText {
			return nil, false
		}
		data, err := n.Bytes()
		if err != nil {
			return nil, false
		}
		all = append(all, data)
	}
	return all, true
}

func allText(all [][]byte) bool {
	return !slices.ContainsFunc(all, func(data []byte) bool { return !diff.IsText(data) })
}

// sameVersion reports whether two nodes have the same bytes and attributes, whatever their inodes.
func sameVersion(a, b tree.Node) bool { return sameAttrs(a, b) && sameContent(a, b) }

func sameAttrs(a, b tree.Node) bool { return a.Perm == b.Perm && a.Xattrs == b.Xattrs }

// sameContent takes content that cannot be read as different.
func sameContent(a, b tree.Node) bool {
	same, _ := tree.SameContent(a, b)
	return same
}
