package head

import (
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// isAlias reports whether the real directories spell p in another case.
func (w *headWriter) isAlias(p tree.Path) bool { return w.spellings.Listed(p) != p }

// hideOtherSpelling is for an amendment that adds a directory, such as src, where a case-insensitive lower layer has
// Src. An overlay would merge the two, unless the new directory takes the place of a whiteout.
func (w *headWriter) hideOtherSpelling(a Amendment) error {
	p := a.Record.Path
	addsDir := a.Head.Entry.IsDir() && len(a.Record.Versions) == 0
	if !addsDir || !disk.Exists(p) || !w.isAlias(p) {
		return nil
	}
	area := w.session.AreaOf(p)
	if area == nil {
		return nil
	}
	mount, err := area.Mount()
	if err != nil || mount.Layers == nil {
		return err
	}
	for _, layer := range append([]string{mount.Layers.Upper}, mount.Layers.Sealed...) {
		if disk.Exists(tree.Path(layer).Join(p.Rel(tree.Path(mount.Layers.Root)))) {
			return nil // The session has an entry of its own there.
		}
	}
	return w.write(p, tree.Node{})
}
