package gitrepo

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A refPlan is the real repository's refs as they will be once the edits land.
type refPlan struct {
	*comparison
	edits *editPlan
	final map[string]refValue
	// refsInDir counts the refs that each directory holds, at any depth.
	refsInDir map[string]int
	// updates holds the refs that change. The value "" deletes one.
	updates map[string]refValue
	// kept holds the refs and HEADs that stay as the user has them. Each maps to the ref under which the
	// session's value was saved, or to "".
	kept map[string]string
}

// newRefPlan starts from the refs that the real repository has now.
func newRefPlan(edits *editPlan) *refPlan {
	p := &refPlan{
		comparison: edits.comparison, edits: edits, final: edits.live.refs(),
		refsInDir: map[string]int{}, updates: map[string]refValue{}, kept: map[string]string{},
	}
	for name := range p.final {
		p.countInDirs(name, 1)
	}
	return p
}

func (p *refPlan) countInDirs(name string, by int) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		p.refsInDir[dir] += by
	}
}

func (p *refPlan) get(name string) refValue { return p.final[name] }

func (p *refPlan) set(name string, v refValue) {
	if p.final[name] == v {
		return
	}
	if p.final[name] == "" {
		p.countInDirs(name, 1)
	} else if v == "" {
		p.countInDirs(name, -1)
	}
	p.final[name], p.updates[name] = v, v
	p.edits.requireObject(v.id())
}

// nameClashes reports whether another ref is in the way: "a" and "a/b" cannot both exist.
func (p *refPlan) nameClashes(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if p.final[dir] != "" {
			return true
		}
	}
	return p.refsInDir[name] > 0
}

// sessionRefName returns the name wouldbe/SESSION in a namespace such as refs/heads/. If git would not
// accept that name, it returns a similar one.
func (p *refPlan) sessionRefName(namespace string) string {
	stem := namespace + "wouldbe/"
	if p.get(namespace+"wouldbe") != "" {
		stem = namespace + "wouldbe-"
	}
	if validRef(stem + p.Session) {
		return stem + p.Session
	}
	return stem + "session"
}

// write plans the files that hold the changed refs. A new value goes in a loose file. A deleted ref is
// removed from packed-refs too.
func (p *refPlan) write() {
	rewritePacked := false
	for _, name := range slices.Sorted(maps.Keys(p.updates)) {
		p.edits.lock(name)
		if v := p.updates[name]; v != "" {
			p.edits.write(name, []byte(v+"\n"))
			continue
		}
		p.edits.removeFile(name)
		p.edits.removeFile("logs/" + name)
		p.edits.lock("packed-refs")
		rewritePacked = rewritePacked || p.live.packedRefs()[name] != ""
	}
	if !rewritePacked {
		return
	}
	var packed []byte
	dropping := false
	for _, line := range p.live.lines("packed-refs") {
		if line[0] != '^' { // A line with "^" gives the commit of the tag above it, and shares that tag's fate.
			_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			v, updated := p.updates[name]
			dropping = updated && v == ""
		}
		if !dropping {
			packed = append(packed, line...)
		}
	}
	p.edits.write("packed-refs", packed)
}
