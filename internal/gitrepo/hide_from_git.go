package gitrepo

import (
	"errors"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// hasHiddenMark reports whether an entry has both of the flags that keep git from looking at a file. People
// set only one or the other, so the pair identifies a mark that wouldbe made for a hidden file.
func (e indexEntry) hasHiddenMark() bool {
	return e.flags&assumeUnchanged != 0 && e.extended&skipWorktree != 0
}

// MarkHiddenInIndex returns a session's index with a mark on each entry at or below a hidden path, so that git does not
// take the empty stand-in of a hidden file for an edit. The paths are relative to the work tree. MarkHiddenInIndex
// returns false if there is nothing to mark, or if only git can rewrite the index.
func MarkHiddenInIndex(index, config tree.Node, hidden []string) (tree.Node, bool, error) {
	if index.Kind != tree.File || config.Kind != tree.File || max(index.Size, config.Size) > maxMetadata {
		return index, false, nil
	}
	data, indexErr := index.Bytes()
	settings, configErr := config.Bytes()
	if err := errors.Join(indexErr, configErr); err != nil {
		return index, false, err
	}
	f := formatOf(settings)
	entries, err := parseIndex(data, f)
	if err != nil {
		entries = nil // An index that cannot be parsed here is left without marks.
	}
	marked := false
	for i := range entries {
		e := &entries[i]
		covers := func(h string) bool { return e.path == h || strings.HasPrefix(e.path, h+"/") }
		canMark := e.extended&skipWorktree == 0 && e.flags&maskStage == 0
		if canMark && slices.ContainsFunc(hidden, covers) {
			e.flags, e.extended, marked = e.flags|assumeUnchanged, e.extended|skipWorktree, true
		}
	}
	if !marked {
		return index, false, nil
	}
	return index.WithBytes(encodeIndex(sortedEntries(indexOf(entries), index.Mtime), f)), true, nil
}

// clearHiddenMarks removes the marks of MarkHiddenInIndex from the entries of a session's index, by giving those
// entries the flags that the real index has. The marks therefore never show as a change, and never land.
func clearHiddenMarks(repo *comparison, entries []indexEntry, worktree string) {
	sparse := repo.head.stat(worktree+"info/sparse-checkout").Exists() || repo.base.stat(worktree+"info/sparse-checkout").Exists()
	for i, e := range entries {
		if e.extended&skipWorktree == 0 {
			continue
		}
		var real indexEntry
		if stages := repo.live.index(worktree)[e.path]; len(stages) > 0 {
			real = stages[0]
		}
		// `git reset` keeps only skip-worktree on an entry that it replaces, and records no file for it.
		replaced := e.stat == statData{} && (e.fileVersion != real.fileVersion || e.stat != real.stat)
		if !e.hasHiddenMark() && (sparse || !replaced) {
			continue
		}
		entries[i].flags = e.flags&^assumeUnchanged | real.flags&assumeUnchanged
		entries[i].extended = e.extended&^skipWorktree | real.extended&skipWorktree
	}
}

// Excludes returns the lines of an ignore file that match exactly the given paths of a work tree.
// A name with a line break in it is matched by a wildcard there.
func Excludes(paths []string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	var lines strings.Builder
	for _, path := range paths {
		lines.WriteString("/" + escape.Replace(path) + "\n")
	}
	return lines.String()
}
