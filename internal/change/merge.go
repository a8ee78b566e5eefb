package change

import (
	"fmt"
	"maps"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// merge sets the Result or the Conflict of a path that both sides have changed.
func (c *Change) merge(p base.Pair, opts Options) error {
	other := opts.Other
	// A file of git's configuration that is not there says the same as an empty one.
	madeOrUnmade := !c.Base.Exists() || !c.Head.Exists() && opts.Undo
	if madeOrUnmade && !p.Unknown && c.mergeNewConfig(other) {
		return nil
	}
	userReplacedDir := c.Live.IsDir() && c.Base.IsDir() && !c.Base.SameInode(c.Live.Entry)
	switch {
	case userReplacedDir && !c.Head.IsDir():
		c.Conflict = "you replaced this directory, and " + other + " removed it"
	case !c.Live.Exists():
		c.Conflict = "you deleted it, and " + other + " changed it"
	case p.Ambiguous && !c.Head.Exists():
		c.Conflict = "you saved it, and " + other + " deleted it without reading that"
	case p.Ambiguous:
		c.Conflict = "you saved it, and " + other + " then wrote a version without your edit; it is not clear whether on purpose"
	case p.Unknown:
		c.Conflict = "you changed it while " + other + " ran, and it is not clear which version that started from"
	case !c.Head.Exists():
		c.Conflict = "you changed it, and " + other + " deleted it"
	case !c.Base.Exists():
		c.Conflict = "you and " + other + " both added it"
	case c.Base.Kind != c.Head.Kind || c.Base.Kind != c.Live.Kind:
		c.Conflict = fmt.Sprintf("it was a %s; yours is now a %s, and that of %s a %s", c.Base.Kind, c.Live.Kind, other, c.Head.Kind)
	default:
		return c.mergeFields(p, other)
	}
	_, c.Markable = c.Texts()
	return nil
}

// mergeNewConfig merges a git configuration file that is missing from the base or from the head. It
// reports false if the path is not git configuration or cannot be merged key by key.
func (c *Change) mergeNewConfig(other string) bool {
	if !isGitConfig(c.Path) {
		return false
	}
	base, baseOK := textOrNothing(c.Base)
	head, headOK := textOrNothing(c.Head)
	live, liveOK := Text(c.Live)
	if !baseOK || !headOK || !liveOK {
		return false
	}
	merged, clash, ok := mergeConfig(Texts{Base: base, Live: live, Head: head})
	if clash != "" {
		c.Conflict, c.Markable = configConflict(other, clash), c.Head.Exists()
	} else if ok {
		c.Result = new(c.Live.WithBytes(merged))
	}
	return ok
}

func textOrNothing(n *tree.Node) ([]byte, bool) {
	data, ok := Text(n)
	return data, ok || !n.Exists()
}

func configConflict(other, key string) string {
	return "you and " + other + " both changed " + text.Quote(key)
}

// mergeValue merges one attribute. If the two sides changed it in different ways, mergeValue sets
// *clash and returns the live value.
func mergeValue[T comparable](base, live, head T, clash *bool) T {
	if live == base {
		return head
	}
	*clash = *clash || head != base && head != live
	return live
}

func (c *Change) mergeFields(p base.Pair, other string) error {
	result, err := c.mergeContent(p, other)
	if err != nil || c.Conflict != "" {
		return err
	}
	var clash bool
	result.Perm = mergeValue(c.Base.Perm, c.Live.Perm, c.Head.Perm, &clash)
	if tracksOwners() {
		result.UID = mergeValue(c.Base.UID, c.Live.UID, c.Head.UID, &clash)
		result.GID = mergeValue(c.Base.GID, c.Live.GID, c.Head.GID, &clash)
	}
	result.Xattrs = mergeXattrs(c.Base.Xattrs, c.Live.Xattrs, c.Head.Xattrs, &clash)
	if clash {
		c.Conflict = "you and " + other + " both changed its mode, owner or attributes"
		return nil
	}
	result.Links = 1
	c.Result = &result
	return nil
}

func (c *Change) mergeContent(p base.Pair, other string) (tree.Node, error) {
	if same, err := sameContent(c.Base, c.Head, p.Same); same || err != nil {
		return *c.Live, err
	}
	for _, n := range []*tree.Node{c.Base, c.Head} {
		if same, err := sameContent(n, c.Live, false); same || err != nil {
			return *c.Head, err
		}
	}
	t, ok := c.Texts()
	baseTextMissing := c.Base.Size > 0 && t.Base == nil
	if !ok || baseTextMissing {
		c.Conflict, c.Markable = "you and "+other+" both changed it, and it cannot be merged as text", ok
		return tree.Node{}, nil
	}
	merged := diff.Merge(t.Base, t.Live, t.Head)
	if isGitConfig(c.Path) {
		if config, clash, ok := mergeConfig(t); clash != "" {
			c.Conflict, c.Markable = configConflict(other, clash), !merged.Clean()
			return tree.Node{}, nil
		} else if ok {
			return c.Head.WithBytes(config), nil
		}
	}
	if merged.Clean() {
		return c.Head.WithBytes(merged.Bytes()), nil
	}
	first := merged.Conflicts()[0]
	lines := fmt.Sprintf("lines %d-%d", first.OursStart, first.OursEnd)
	if first.OursStart == first.OursEnd {
		lines = fmt.Sprintf("line %d", first.OursStart)
	}
	c.Conflict, c.Markable = "you and "+other+" both changed "+lines, true
	return tree.Node{}, nil
}

func mergeXattrs(base, live, head tree.Xattrs, clash *bool) tree.Xattrs {
	type value struct {
		text string
		set  bool
	}
	sides := map[string][3]value{}
	for i, x := range []tree.Xattrs{base, live, head} {
		for name, text := range x.All {
			v := sides[name]
			v[i] = value{text, true}
			sides[name] = v
		}
	}
	merged := map[string]string{}
	for name, v := range maps.All(sides) {
		if v := mergeValue(v[0], v[1], v[2], clash); v.set {
			merged[name] = v.text
		}
	}
	return tree.MakeXattrs(merged)
}

// Texts are the three contents of a text file. Base is nil if the base has no readable text.
type Texts struct{ Base, Live, Head []byte }

// Texts reads the three sides. ok is false unless the live and head versions are both text.
func (c *Change) Texts() (t Texts, ok bool) {
	base, live, head := c.Versions()
	if t.Live, ok = Text(live); ok {
		t.Head, ok = Text(head)
	}
	if ok {
		t.Base, _ = Text(base)
	}
	return t, ok
}

// Text returns a node's content if it is a text file that can be read.
func Text(n *tree.Node) ([]byte, bool) {
	if n.Kind != tree.File || n.Size > diff.MaxText {
		return nil, false
	}
	data, err := n.Bytes()
	if err != nil || !diff.IsText(data) {
		return nil, false
	}
	return data, true
}

// Marked returns a text conflict as a file with conflict markers.
func (c *Change) Marked(label string) (tree.Node, bool) {
	t, ok := c.Texts()
	if !ok || !c.Markable {
		return tree.Node{}, false
	}
	_, live, _ := c.Versions()
	return live.WithBytes(diff.Merge(t.Base, t.Live, t.Head).Markers("yours", label)), true
}
