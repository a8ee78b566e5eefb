package session

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// PatchOptions say how Review.WritePatch writes. The zero value gives a patch for git apply.
type PatchOptions struct {
	// Format, if it is nil, is three lines of context and the contents of binary files.
	Format *diff.PatchOptions
	// All takes in the changes that are not InWorkTree.
	All bool
	// ReviewAgain returns a newer review, and is usually the session's Review method. It is called when
	// another program has replaced or removed files before they were read, and their newer changes are
	// written last. If it is nil, those files are left out.
	ReviewAgain func(context.Context) (*Review, error)
}

// A PatchResult says where a patch differs from the review that it was written from.
type PatchResult struct {
	// Unpatchable changes were left out because they are not Patchable.
	Unpatchable []*Change
	// OutsideWorkTree changes were left out because they are not InWorkTree.
	OutsideWorkTree []*Change
	// Replaced changes were left out because their files were replaced before they could be read.
	Replaced []*Change
	// Conflicts are in the patch as the session has them, without the user's edits.
	Conflicts []*Change
	// BinariesOmitted counts the binary files whose contents the Format left out.
	BinariesOmitted int
}

// maxPatchPasses is how often WritePatch tries to read a file that another program keeps replacing.
const maxPatchPasses = 5

// WritePatch writes the review's changes in git's patch format. Use Filter first to write only some of
// them. A running session is not paused. With an error, the result holds what was found until then.
func (r *Review) WritePatch(ctx context.Context, w io.Writer, opts PatchOptions) (result PatchResult, err error) {
	var unwritten []*Change
	for _, c := range r.Changes {
		switch {
		case !c.Patchable():
			result.Unpatchable = append(result.Unpatchable, c)
		case !opts.All && !c.InWorkTree():
			result.OutsideWorkTree = append(result.OutsideWorkTree, c)
		default:
			unwritten = append(unwritten, c)
			if c.Conflict != "" {
				result.Conflicts = append(result.Conflicts, c)
			}
		}
	}
	format := diff.PatchOptions{Context: 3, Binary: true}
	if opts.Format != nil {
		format = *opts.Format
	}
	for passes := 1; ; passes++ {
		pass := &patchPass{format: format, replaced: map[string]bool{}}
		err := renderInOrder(ctx, w, unwritten, pass.render)
		result.Replaced = pass.onlyReplaced(unwritten)
		result.BinariesOmitted += pass.countBinariesOmitted()
		canRepeat := opts.ReviewAgain != nil && passes < maxPatchPasses
		if err != nil || len(result.Replaced) == 0 || !canRepeat {
			return result, err
		}
		newer, err := opts.ReviewAgain(ctx)
		if err != nil {
			return result, err
		}
		unwritten = pass.onlyReplaced(newer.WithoutRenames().Changes)
	}
}

// A patchPass is one try at writing a list of changes. It is safe for concurrent use.
type patchPass struct {
	format diff.PatchOptions

	mu sync.Mutex
	// replaced holds the paths whose files were no longer the ones that the review saw.
	replaced        map[string]bool
	binariesOmitted int
}

// render writes the patch of one change, or notes that its file has been replaced.
func (p *patchPass) render(w io.Writer, c *Change) error {
	before, after, err := c.Sides(p.format.Binary)
	if errors.Is(err, tree.ErrChanged) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.replaced[c.Path], p.replaced[c.OldPath] = true, true
		return nil
	} else if err != nil {
		return err
	}
	if !p.format.Binary && !bothSidesAreText(before, after) && !bytes.Equal(before.Data, after.Data) {
		p.mu.Lock()
		p.binariesOmitted++
		p.mu.Unlock()
	}
	return diff.WritePatch(w, before, after, p.format)
}

// onlyReplaced returns the patchable changes at the paths that this pass found replaced.
func (p *patchPass) onlyReplaced(changes []*Change) []*Change {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return !p.replaced[c.Path] || !c.Patchable() })
}

func (p *patchPass) countBinariesOmitted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.binariesOmitted
}

// renderInOrder renders changes on several cores, and writes them in order. It renders only a few
// batches ahead of the writing, so that memory stays small when the reader is slow.
func renderInOrder(ctx context.Context, w io.Writer, changes []*Change, render func(io.Writer, *Change) error) error {
	type rendered struct {
		out bytes.Buffer
		err error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan chan *rendered, min(runtime.GOMAXPROCS(0), 8))
	go func() {
		defer close(queue)
		for len(changes) > 0 && ctx.Err() == nil {
			batch, done := firstPatchBatch(changes), make(chan *rendered, 1)
			changes = changes[len(batch):]
			select {
			case queue <- done:
			case <-ctx.Done():
				return
			}
			go func() {
				r := &rendered{}
				for i := 0; i < len(batch) && r.err == nil; i++ {
					r.err = render(&r.out, batch[i])
				}
				done <- r
			}()
		}
	}()
	for done := range queue {
		r := <-done
		if _, err := r.out.WriteTo(w); err != nil {
			return err
		} else if r.err != nil {
			return r.err
		}
	}
	return context.Cause(ctx)
}

// firstPatchBatch returns as many of the first changes as one goroutine should render.
func firstPatchBatch(changes []*Change) []*Change {
	const maxChanges, enoughBytes = 64, 1 << 20
	n := 0
	for size := int64(0); n < min(len(changes), maxChanges) && size < enoughBytes; n++ {
		size += changes[n].Before().Size + changes[n].After().Size
	}
	return changes[:n]
}

// InWorkTree reports whether git apply would accept the change's path: it is in the workspace, and in
// neither a cache nor a .git directory.
func (c *Change) InWorkTree() bool {
	inGitDir := strings.Contains("/"+c.Path+"/"+c.OldPath+"/", "/.git/")
	return !filepath.IsAbs(c.Path) && !c.Scratch && !inGitDir
}

// LineCounts reads both versions, and returns how many lines the change adds and deletes. For anything
// but text, and for a file that has been replaced or removed since the review, ok is false.
func (c *Change) LineCounts() (added, deleted int, ok bool, err error) {
	if !c.Patchable() {
		return 0, 0, false, nil
	}
	before, after, err := c.Sides(false)
	if errors.Is(err, tree.ErrChanged) {
		return 0, 0, false, nil
	} else if err != nil || !bothSidesAreText(before, after) {
		return 0, 0, false, err
	}
	added, deleted = diff.Compare(before.Data, after.Data).Stat()
	return added, deleted, true, nil
}

func bothSidesAreText(before, after diff.Side) bool {
	return diff.IsText(before.Data) && diff.IsText(after.Data)
}
