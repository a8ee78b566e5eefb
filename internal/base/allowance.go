package base

import (
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// deletedTextBudget bounds the text that is copied of deleted project files. A deletion may be one
	// end of a rename, and merging that with the user's edit takes the old lines.
	deletedTextBudget = 256 << 20
	// deletedOtherBudget bounds what is copied of all other deleted files, such as node_modules.
	deletedOtherBudget = 4 << 20
	// digestBudget bounds the data that is read for digests.
	digestBudget = 2 << 30
	// fileOverhead is what a file counts for besides its size, so that the budgets bound counts too.
	fileOverhead = 4096
)

// An Allowance counts the bytes that one capture or one commit has spent on optional copies and
// digests. Once a budget is used up, versions are stored with only their stamps, and such a version
// counts as changed when anything rewrites the file. The zero Allowance is ready to use, and is safe
// for concurrent use.
type Allowance struct{ deletedText, deletedOther, digested atomic.Int64 }

// spend takes the cost of a file from a budget, if that much is left.
func spend(spent *atomic.Int64, size, budget int64) bool {
	if spent.Add(size+fileOverhead) <= budget {
		return true
	}
	spent.Add(-size - fileOverhead)
	return false
}

// Digest returns n as a version without content, but with a digest if the allowance covers that and
// the file can be read.
func (a *Allowance) Digest(n tree.Node) blob.Version {
	v := blob.Version{Entry: n.Entry, Digest: n.Digest}
	if n.Content == nil || n.Size == 0 {
		return v
	}
	if spend(&a.digested, n.Size, digestBudget) {
		v.Digest, _ = n.Sum() // a file that cannot be read is known by its stamp
	}
	return v
}

// keep is Keep within this allowance.
func (a *Allowance) keep(blobs *blob.Store, n tree.Node) (blob.Version, error) {
	if n.Size > maxKept {
		return a.cloneOrDigest(blobs, n), nil
	}
	v, err := blobs.Keep(n)
	if store.IsFull(err) {
		return a.Digest(n), nil // reading and discarding must work on a full disk
	}
	if errors.Is(err, tree.ErrChanged) || errors.Is(err, tree.ErrNoContent) || errors.Is(err, fs.ErrPermission) {
		return blob.Version{Entry: n.Entry}, nil
	}
	return v, err
}

// cloneOrDigest keeps a large file by reflink, or else keeps its digest.
func (a *Allowance) cloneOrDigest(blobs *blob.Store, n tree.Node) blob.Version {
	if v := blobs.Clone(n); v.Ref.File != "" {
		return v
	}
	return a.Digest(n)
}

// keepDeleted stores a file that the session has deleted. A project file is one that git may rewrite.
func (a *Allowance) keepDeleted(blobs *blob.Store, n tree.Node, projectFile bool) (blob.Version, error) {
	var wanted bool
	if projectFile {
		wanted = a.wantsText(&n)
	} else {
		wanted = spend(&a.deletedOther, n.Size, deletedOtherBudget)
	}
	if wanted {
		return a.keep(blobs, n)
	}
	if !projectFile {
		return blob.Version{Entry: n.Entry}, nil
	}
	return a.cloneOrDigest(blobs, n), nil
}

// wantsText reports whether a deleted project file is worth a copy. If it reads the file, it
// sets n.Content to those bytes, so that the file is not read twice.
func (a *Allowance) wantsText(n *tree.Node) bool {
	if n.Size > maxKept || a.deletedText.Load()+n.Size > deletedTextBudget {
		return false
	}
	data, err := n.Bytes()
	if err != nil || int64(len(data)) != n.Size {
		return false
	}
	n.Content = n.WithBytes(data).Content
	if diff.IsText(data) {
		return spend(&a.deletedText, n.Size, deletedTextBudget)
	}
	return spend(&a.deletedOther, n.Size, deletedOtherBudget)
}
