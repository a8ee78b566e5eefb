package gitrepo

import "strings"

// moveTagsAlong puts each tag that the session has set on a rewritten commit on the commit that lands in its place.
func (w *commitRewriter) moveTagsAlong(moves map[string]refMove) {
	if len(w.rewritten) == 0 {
		return
	}
	var names []string
	var ids []oid
	for _, name := range sortedNames(moves) {
		if id := moves[name].to.id(); id != "" && strings.HasPrefix(name, tagPrefix) {
			names, ids = append(names, name), append(ids, id)
		}
	}
	objects := w.objects.readObjects(idLines(ids))
	for i, id := range ids {
		if target := w.format.tagTarget(objects[id]); w.rewrittenID(target) != target {
			w.rewritten[id] = w.writer.storeMovedTag(objects[id], w.rewrittenID(target), w.report)
		}
		moves[names[i]] = refMove{moves[names[i]].from, refValue(w.rewrittenID(id))}
	}
}

// tagTarget returns the commit or tag that an object is an annotated tag on, or "" for any other object.
func (f objectFormat) tagTarget(object string) oid {
	first, rest, _ := strings.Cut(object, "\n")
	target, isTag := strings.CutPrefix(first, "object ")
	onHistory := strings.HasPrefix(rest, "type commit\n") || strings.HasPrefix(rest, "type tag\n")
	if !isTag || !onHistory || !f.valid(target) {
		return ""
	}
	return oid(target)
}

// storeMovedTag stores a copy of an annotated tag that is on target. A signature is removed, with a note in r, because it
// would no longer be valid.
func (w *objectWriter) storeMovedTag(tag string, target oid, r *report) oid {
	_, rest, _ := strings.Cut(tag, "\n")
	for _, start := range []string{"PGP SIGNATURE", "PGP MESSAGE", "SSH SIGNATURE", "SIGNED MESSAGE"} {
		if i := strings.LastIndex(rest, "\n-----BEGIN "+start+"-----"); i >= 0 {
			_, name, _ := strings.Cut(rest, "\ntag ")
			name, _, _ = strings.Cut(name, "\n")
			r.note("tag %s loses its signature", name)
			rest = rest[:i+1]
		}
	}
	return w.store("tag", []byte("object "+string(target)+"\n"+rest))
}
