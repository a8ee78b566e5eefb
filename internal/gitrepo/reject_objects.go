package gitrepo

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// withholdObjects keeps back the session's new objects that nothing refers to once the cleaning is done.
// Those include what was only staged for a while, or was in a stash that has been dropped.
func (c *cleaner) withholdObjects() {
	defer c.adoptWrittenObjects()
	if c.head.hasReftable() {
		return // The reftables of linked worktrees are not read, so any object may be in use.
	}
	byFile := c.newObjectsByFile()
	if len(byFile)+len(c.edits.byPath)+len(c.byClass[lfsObject]) == 0 {
		return
	}
	revisions := c.cleanRevisions()
	needed := map[oid]bool{}
	for _, id := range c.format.namesIn(c.objects.runGit(revisions, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")) {
		needed[id] = true
	}
	unneeded := slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(byFile))...), func(id oid) bool { return needed[id] })
	unwanted := c.lackedByUser(unneeded)
	var repack []oid
	for _, rel := range slices.Sorted(maps.Keys(byFile)) {
		if slices.ContainsFunc(byFile[rel], func(id oid) bool { return unwanted[id] }) {
			c.withhold(rel)
			repack = append(repack, slices.DeleteFunc(byFile[rel], func(id oid) bool { return !needed[id] })...)
		}
	}
	c.pack(repack)
	c.withholdLFSObjects(revisions)
	if len(unwanted) == 0 {
		return
	}
	for _, rel := range c.byClass[gitObject] {
		// These caches would list objects that are not there.
		isCache := strings.HasPrefix(rel, "objects/info/commit-graph") || strings.HasPrefix(rel, "objects/pack/multi-pack-index")
		if isCache && c.head.stat(rel).Kind == tree.File {
			c.withhold(rel)
		}
	}
	for _, worktree := range c.changedWorktrees {
		_, isSet := c.files[worktree+"index"]
		if !isSet && c.changed[worktree+"index"] && c.head.stat(worktree+"index").Exists() {
			c.setIndex(worktree, c.head.index(worktree))
		}
		if merged := worktree + "AUTO_MERGE"; unwanted[oid(strings.TrimSpace(string(c.head.read(merged))))] {
			c.setLines(merged, nil)
		}
	}
}

// newObjectsByFile lists the objects in each of the session's new loose objects, and in each new pack under
// the name of its index.
func (c *cleaner) newObjectsByFile() map[string][]oid {
	byFile := map[string][]oid{}
	for rel := range c.objects.newObjectFiles {
		stem, isPack := strings.CutSuffix(rel, ".idx")
		if isPack && !c.head.stat(stem+".promisor").Exists() {
			byFile[rel] = c.format.namesInPackIndex(c.head.read(rel))
		} else if path.Dir(rel) != "objects/pack" {
			byFile[rel] = []oid{oid(path.Base(path.Dir(rel)) + path.Base(rel))}
		}
	}
	return byFile
}

// namesInPackIndex reads version 2 of the format, which git has written since 2008.
func (f objectFormat) namesInPackIndex(data []byte) (ids []oid) {
	const magic, namesStart = "\xfftOc\x00\x00\x00\x02", 8 + 256*4
	if len(data) < namesStart || string(data[:len(magic)]) != magic {
		return nil
	}
	count, names := int(binary.BigEndian.Uint32(data[namesStart-4:])), data[namesStart:]
	for name := range slices.Chunk(names[:min(count, len(names)/f.size())*f.size()], f.size()) {
		ids = append(ids, oid(hex.EncodeToString(name)))
	}
	return ids
}

// cleanRevisions returns the input for rev-list that selects what the cleaned repository refers to, without
// the history of the user's refs.
func (c *cleaner) cleanRevisions() string {
	tips := slices.Clone(c.stagedObjects)
	files := filesNamingObjects(c.comparison)
	files[stashRef] = true
	for rel := range files {
		content := c.head.read(rel)
		if n, isSet := c.files[rel]; isSet && n.Exists() {
			content, _ = n.Bytes() // The content is in memory.
		} else if isSet {
			continue
		}
		tips = append(tips, c.format.namesIn(string(content))...)
	}
	return idLines(tips) + exclusionLines(c.objects.realTips())
}

// lackedByUser returns those of ids that the real repository does not have.
func (c *cleaner) lackedByUser(ids []oid) map[oid]bool {
	lacked := map[oid]bool{}
	for _, id := range ids {
		lacked[id] = true
	}
	if len(ids) == 0 || !isRepo(c.Live, c.Dir) {
		return lacked
	}
	temp, err := tempRepoBorrowing(c.ctx, c.realPath("."), c.TempDir)
	if c.fail(err); err != nil {
		return nil
	}
	out, err := temp.run(idLines(ids), "cat-file", "--buffer", "--batch-check=%(objectname)")
	c.fail(err)
	for line := range strings.Lines(out) {
		delete(lacked, oid(strings.TrimSpace(line))) // The line for a missing object has a second word.
	}
	return lacked
}

// withhold keeps back one loose object or, given the index of a pack, all of the pack's files.
func (c *cleaner) withhold(rel string) {
	stem, isPack := strings.CutSuffix(rel, ".idx")
	if !isPack {
		c.result.Withheld = append(c.result.Withheld, c.Dir.Join(rel))
		return
	}
	for _, extension := range []string{".idx", ".pack", ".rev", ".mtimes", ".bitmap"} {
		if c.changed[stem+extension] {
			c.result.Withheld = append(c.result.Withheld, c.Dir.Join(stem+extension))
		}
	}
}

// pack writes a new pack with the objects that are needed from the packs which are kept back.
func (c *cleaner) pack(ids []oid) {
	if len(ids) == 0 || c.objects.openRepo() == nil {
		return
	}
	c.drafts.writer.storePack(idLines(ids))
}

// withholdLFSObjects keeps back the new LFS objects that no pointer names, here or in the user's repository.
func (c *cleaner) withholdLFSObjects(revisions string) {
	if len(c.byClass[lfsObject]) == 0 {
		return
	}
	inUse, byPointer := c.lfs.pointersIn(revisions), map[oid]lfsID{}
	for id, n := range c.lfs.newObjects {
		if _, isUsed := slices.BinarySearch(inUse, id); !isUsed {
			byPointer[c.format.nameOf("blob", id.pointer(n.Size))] = id
		}
	}
	for pointer := range c.lackedByUser(slices.Collect(maps.Keys(byPointer))) {
		c.withhold(byPointer[pointer].path())
	}
}

// adoptWrittenObjects makes the objects that the cleaning wrote into files of the session's repository.
func (c *cleaner) adoptWrittenObjects() {
	dir := c.head.stat("objects")
	for _, rel := range c.drafts.writer.written {
		n := c.edits.byPath[c.Dir.Join(rel)].New
		if !n.Exists() {
			n = c.live.stat(rel) // An earlier commit, since undone, has left it there.
		}
		if c.head.stat(rel).Exists() {
			continue
		}
		n.Perm, n.UID, n.GID = dir.Perm&0o444, dir.UID, dir.GID
		c.files[rel] = n
		if !c.head.stat(path.Dir(rel)).IsDir() {
			c.files[path.Dir(rel)] = directoryLike(dir)
		}
	}
}
