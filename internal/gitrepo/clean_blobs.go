package gitrepo

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Clean is a real file whose exact bytes are a blob in the repository.
type Clean struct {
	Blob string
	// Entry is the file as it was seen, without extended attributes. The blob stands for the file
	// for as long as it is Unmodified.
	Entry tree.Entry
}

// CleanBlobs returns the files of a real work tree that its index shows to be, byte for byte, a
// blob in the repository. It reads none of them. Without a repository it returns none.
func CleanBlobs(ctx context.Context, worktree tree.Path, tempDir string) (clean map[tree.Path]Clean, err error) {
	dirs := gitDirsOf(worktree)
	if dirs == nil {
		return nil, nil
	}
	n, err := tree.Live().Stat(dirs[0].Join("index"))
	if err != nil || n.Kind != tree.File || n.Size > maxMetadata {
		return nil, err
	}
	data, err := n.Bytes()
	if err != nil {
		return nil, err
	}
	temp, err := tempRepoBorrowing(ctx, commonDir(dirs), tempDir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, temp.remove()) }()
	entries, err := parseIndex(data, temp.format)
	if errors.Is(err, errSplitOrSparse) {
		entries, err = temp.expandIndex(data, tree.Live(), dirs[0])
	}
	if err != nil {
		return nil, err
	}
	clean, paths, err := unmodifiedFiles(ctx, worktree, entries, n.Mtime)
	if err != nil {
		return nil, err
	}
	if err := temp.removeConverted(clean, paths, worktree, dirs); err != nil {
		return nil, err
	}
	return clean, nil
}

// unmodifiedFiles returns the files that match their entries, and their relative paths in order.
func unmodifiedFiles(ctx context.Context, worktree tree.Path, entries []indexEntry, indexTime int64) (map[tree.Path]Clean, []string, error) {
	clean := make(map[tree.Path]Clean, len(entries))
	var paths []string
	cursor := tree.Live().Cursor()
	defer cursor.Close()
	for _, e := range entries {
		if err := context.Cause(ctx); err != nil {
			return nil, nil, err
		}
		leavesWorktree := strings.Contains("/"+e.path, "/../")
		if !e.plain() || leavesWorktree {
			continue
		}
		p := worktree.Join(e.path)
		dir, name, err := cursor.Parent(p)
		if err != nil {
			continue // A file that cannot be reached does not count as clean.
		}
		if file, err := dir.Lstat(name); err == nil && e.vouchesFor(file, indexTime) {
			clean[p], paths = Clean{string(e.id), file}, append(paths, e.path)
		}
	}
	return clean, paths, nil
}

// removeConverted removes from clean the files that git stores in another form. Converting line ends or
// $Id$ always changes the size, so sizes are compared. Filters and encodings may keep the size, so git is
// asked which files have one.
func (t *tempRepo) removeConverted(clean map[tree.Path]Clean, paths []string, worktree tree.Path, dirs []tree.Path) error {
	config, err := readUserConfig(t.ctx, dirs[0])
	if err != nil {
		return err
	}
	if err := t.copyUserAttributes(config, commonDir(dirs)); err != nil {
		return err
	}
	filtered, err := t.attributes(worktree, paths, "filter", "working-tree-encoding")
	if err != nil {
		return err
	}
	var ids strings.Builder
	for _, rel := range paths {
		ids.WriteString(clean[worktree.Join(rel)].Blob + "\n")
	}
	out, err := t.run(ids.String(), "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	for _, rel := range paths {
		var size string
		size, out, _ = strings.Cut(out, "\n")
		if p := worktree.Join(rel); filtered[rel] != "" || size != strconv.FormatInt(clean[p].Entry.Size, 10) {
			delete(clean, p)
		}
	}
	return nil
}
