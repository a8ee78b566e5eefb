package gitrepo

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxMetadata bounds an index, reflog or packed-refs file. An index of that size lists some ten
// million files.
const maxMetadata = 1 << 30

// A side is one version of the repository. Its methods take paths relative to the common directory.
type side struct {
	review  *review
	tree    tree.Reader
	packed  map[string]value
	indexes map[string]index
	// tableHead is the main worktree's HEAD, once loadTables has read it from a reftable.
	tableHead value
}

func (r *review) newSide(t tree.Reader) *side {
	return &side{review: r, tree: t, indexes: map[string]index{}}
}

func (s *side) stat(rel string) tree.Node {
	if s.review.err != nil {
		return tree.Node{}
	}
	n, err := s.tree.Stat(s.review.Dir.Join(rel))
	s.review.fail(err)
	return n
}

func (s *side) list(rel string) []string {
	names, err := s.tree.List(s.review.Dir.Join(rel))
	s.review.fail(err)
	return names
}

// walk visits everything below rel.
func (s *side) walk(rel string, visit func(rel string, n tree.Node)) {
	r := s.review
	r.fail(tree.Walk(s.tree, r.Dir.Join(rel), func(p tree.Path, n tree.Node) error {
		visit(p.Rel(r.Dir), n)
		return r.err
	}))
}

// read returns a file's bytes, and nothing for a directory or an absent path.
func (s *side) read(rel string) []byte {
	r, n := s.review, s.stat(rel)
	switch {
	case !n.Exists() || n.IsDir():
		return nil
	case n.Kind != tree.File && rel == "config":
		return nil
	case n.Kind != tree.File:
		r.fail(opaque(fmt.Sprintf("%s is a %s", rel, n.Kind)))
		return nil
	case n.Size > maxMetadata:
		r.fail(opaque(fmt.Sprintf("%s is larger than %s", rel, text.Size(maxMetadata))))
		return nil
	}
	data, err := n.Bytes()
	if errors.Is(err, tree.ErrNoContent) {
		if live := r.live.stat(rel); n.Unmodified(live.Entry) {
			data, err = live.Bytes()
		} else {
			err = conflict(fmt.Sprintf("you and the session both changed %s, and its earlier version is not known", rel))
		}
	}
	r.fail(err)
	return data
}

// same reports whether two sides are known to hold the same at rel.
func (s *side) same(other *side, rel string) bool {
	a, b := s.stat(rel), other.stat(rel)
	if a.Unmodified(b.Entry) {
		return true
	}
	same, err := tree.SameContent(a, b)
	if !errors.Is(err, tree.ErrNoContent) {
		s.review.fail(err)
	}
	return same
}

// A value is what a ref holds: an oid, "ref: NAME", or "" if there is no such ref.
type value string

func (v value) target() (string, bool) { return strings.CutPrefix(string(v), "ref: ") }

// id returns "" for a symbolic ref.
func (v value) id() oid {
	if _, symbolic := v.target(); symbolic {
		return ""
	}
	return oid(v)
}

// noBranch is what HEAD names in a repository with a reftable. No branch can have the name.
const noBranch = "refs/heads/.invalid"

func (s *side) loose(name string) value {
	if name == "HEAD" && s.tableHead != "" {
		return s.tableHead
	}
	if name == "refs/heads" {
		return "" // with a reftable, this is a file that keeps older programs out
	}
	content := strings.TrimSpace(string(s.read(name)))
	if target, ok := strings.CutPrefix(content, "ref:"); ok {
		if target = strings.TrimSpace(target); target == noBranch || validRef(target) {
			return value("ref: " + target)
		}
	} else if content == "" || s.review.format.valid(content) {
		return value(content)
	}
	s.review.fail(opaque(name + " is not a valid ref"))
	return ""
}

func (s *side) packedRefs() map[string]value {
	if s.packed != nil {
		return s.packed
	}
	s.packed = map[string]value{}
	for line := range strings.Lines(string(s.read("packed-refs"))) {
		if line[0] == '#' || line[0] == '^' {
			continue
		}
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !s.review.format.valid(id) || !validRef(name) {
			s.review.fail(opaque("packed-refs is damaged"))
			break
		}
		s.packed[name] = value(id)
	}
	return s.packed
}

func (s *side) ref(name string) value {
	if v := s.loose(name); v != "" {
		return v
	}
	return s.packedRefs()[name]
}

// refs returns every ref that the worktrees share.
func (s *side) refs() map[string]value {
	all := map[string]value{}
	maps.Copy(all, s.packedRefs())
	s.walk("refs", func(name string, n tree.Node) {
		if _, c := classify(name); c == looseRef && !n.IsDir() && validRef(name) {
			if v := s.loose(name); v != "" {
				all[name] = v
			}
		}
	})
	return all
}

// peel follows symbolic refs, as far as git does. It returns "" for a branch with no commit yet.
func peel(v value, lookup func(name string) value) oid {
	for range 5 {
		target, symbolic := v.target()
		if !symbolic {
			return oid(v)
		}
		v = lookup(target)
	}
	return ""
}

// validRef applies the rules of git-check-ref-format(1), which also keep a name inside refs/.
func validRef(name string) bool {
	if !strings.HasPrefix(name, "refs/") || strings.HasSuffix(name, ".") ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", c) }) {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}

func (s *side) index(worktree string) index {
	if x, ok := s.indexes[worktree]; ok {
		return x
	}
	r := s.review
	var entries []indexEntry
	if data := s.read(worktree + "index"); data != nil {
		var err error
		entries, err = parseIndex(data, r.format)
		if errors.Is(err, errIndirect) && r.repo() != nil {
			entries, err = r.git.flatten(data, s.tree, r.Dir.Join(strings.TrimSuffix(worktree, "/")))
		}
		if errors.Is(err, errBadIndex) {
			err = opaque(err.Error())
		}
		r.fail(err)
	}
	if s != r.live {
		r.unveil(entries, worktree)
	}
	s.indexes[worktree] = indexOf(entries)
	return s.indexes[worktree]
}
