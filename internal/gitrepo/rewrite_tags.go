package gitrepo

import (
	"maps"
	"slices"
	"strings"
)

// moveTagsAlong puts each tag that the session has set on a rewritten commit on the commit that lands in its place. A tag
// that has been sent to a remote stays, since git would refuse to fetch the remote's version over a moved one.
func (w *commitRewriter) moveTagsAlong(moves map[string]refMove) {
	if len(w.rewritten) == 0 {
		return
	}
	tags := map[string]oid{}
	for name, move := range moves {
		if move.to.id() != "" && strings.HasPrefix(name, tagPrefix) {
			tags[name] = move.to.id()
		}
	}
	annotated := w.objects.readAnnotatedTags(slices.Collect(maps.Values(tags)))
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		id := tags[name]
		object, isAnnotated := annotated[id]
		commit := id
		if isAnnotated {
			commit = w.format.tagTarget(object)
		}
		mended := w.rewrittenID(commit)
		if mended == commit {
			continue
		} else if slices.Contains(w.SentRefs, name) {
			w.report.note("%s stays on %s, because it has been pushed", refLabel(name), commit.short())
			continue
		}
		if isAnnotated {
			w.rewritten[id] = w.writer.storeMovedTag(object, mended, w.report)
		}
		moves[name] = refMove{moves[name].from, refValue(w.rewrittenID(id))}
		w.report.note("%s moves from %s to %s", refLabel(name), commit.short(), mended.short())
	}
}

// readAnnotatedTags returns the contents of those of the objects that are annotated tags.
func (o *objectStore) readAnnotatedTags(ids []oid) map[oid]string {
	if len(ids) == 0 {
		return nil
	}
	var tags []oid
	for line := range strings.Lines(o.runGit(idLines(ids), "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname)")) {
		if id, isTag := strings.CutPrefix(strings.TrimSpace(line), "tag "); isTag {
			tags = append(tags, oid(id))
		}
	}
	return o.readObjects(idLines(tags))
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
