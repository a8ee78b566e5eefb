package session

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oci"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// ExportLayer writes what a commit of the selected changes would do, as an uncompressed OCI layer.
// The workspace goes at dir in the image or, if that is empty, at its own path.
func (s *Session) ExportLayer(ctx context.Context, w io.Writer, sel Selection, dir string) error {
	at := s.w.root
	if dir != "" {
		at = tree.Path(filepath.Join("/", dir))
	}
	return s.chosenForExport(ctx, sel, func(_ *survey, picks change.Picks, repos []*repo) error {
		results := map[tree.Path]tree.Node{}
		for c, result := range picks {
			if results[c.Path] = *result; c.Conflict != "" && !c.Implied {
				s.w.notify("%s is a conflict, exported as the session has it: %s", text.Quote(s.w.show(c.Path)), c.Conflict)
			}
		}
		for _, one := range repos {
			if one.Conflict != "" {
				return hint.With(&ConflictError{[]Conflict{{s.w.show(one.sides.Dir), one.Conflict}}}, "leave the repository out with --exclude")
			}
			for _, e := range one.Edits {
				results[e.Path] = e.New
			}
		}
		files, err := s.layerFiles(results, at)
		if err != nil {
			return err
		}
		return oci.Write(ctx, w, files, s.w.progress("exporting"))
	})
}

// layerFiles moves the workspace to at, and adds the directories above each path: an unpacker would
// make up their modes otherwise.
func (s *Session) layerFiles(results map[tree.Path]tree.Node, at tree.Path) ([]oci.File, error) {
	moved := func(p tree.Path) tree.Path {
		if p.In(s.w.root) {
			return at.Join(p.Rel(s.w.root))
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
		for p != "/" && (p != s.w.root || at == s.w.root) {
			p = p.Dir()
			if _, done := image[moved(p)]; done {
				break
			}
			n, err := tree.Live().Stat(p)
			if err != nil {
				return nil, err
			} else if !n.IsDir() {
				n = plainDir()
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
