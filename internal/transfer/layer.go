package transfer

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oci"
	"github.com/wouldbe-cli/wouldbe/internal/plan"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// WriteLayer writes what a commit of the changes would do, as an uncompressed OCI layer. The workspace
// goes at the path at in the image.
func (x Export) WriteLayer(ctx context.Context, out io.Writer, at tree.Path) error {
	w := x.Head.Workspace
	picks, repos, err := plan.DecideExport(x.Survey, x.Chosen)
	if err != nil {
		return err
	}
	results := map[tree.Path]tree.Node{}
	for c, result := range picks {
		results[c.Path] = *result
		if c.Conflict != "" && !c.Implied {
			w.Notify("%s is a conflict, exported as the session has it: %s", text.Quote(w.DisplayPath(c.Path)), c.Conflict)
		}
	}
	for _, repo := range repos {
		if repo.Conflict != "" {
			return hint.With(plan.NewConflictError(w.DisplayPath(repo.Sides.Dir), repo.Conflict), "leave the repository out with --exclude")
		}
		for _, e := range repo.Edits {
			results[e.Path] = e.New
		}
	}
	files, err := layerFiles(x.Head, results, at)
	if err != nil {
		return err
	}
	return oci.Write(ctx, out, files, w.Progress("exporting"))
}

// layerFiles moves the workspace to at, and adds the directories above each path: an unpacker would
// make up their modes otherwise.
func layerFiles(h *head.Head, results map[tree.Path]tree.Node, at tree.Path) ([]oci.File, error) {
	moved := func(p tree.Path) tree.Path {
		if p.In(h.Workspace.Root) {
			return at.Join(p.Rel(h.Workspace.Root))
		}
		return p
	}
	image := make(map[tree.Path]tree.Node, len(results))
	for p, n := range results {
		if _, taken := image[moved(p)]; taken {
			return nil, hint.New(fmt.Sprintf("two changes would be at %s in the layer", text.Quote(string(moved(p)))), "choose another --prefix, or leave one out with --exclude")
		}
		image[moved(p)] = n
	}
	for _, p := range slices.Sorted(maps.Keys(results)) {
		for p != "/" && (p != h.Workspace.Root || at == h.Workspace.Root) {
			p = p.Dir()
			if _, done := image[moved(p)]; done {
				break
			}
			n, err := tree.Live().Stat(p)
			if err != nil {
				return nil, err
			} else if !n.IsDir() {
				n = disk.PlainDir()
			}
			image[moved(p)] = n
		}
	}
	files := make([]oci.File, 0, len(image))
	for _, p := range slices.SortedFunc(maps.Keys(image), tree.Path.Compare) {
		files = append(files, oci.File{Path: p, Node: image[p]})
	}
	return files, nil
}
