package gitrepo

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A FileChange is what one commit does to one path. The paths are relative to the work tree. They are as
// the commit has them, so they need not be clean.
type FileChange struct {
	// OldPath is set for a rename.
	Path, OldPath string
	Before, After File
}

// A File is one version of a path in a commit. The zero File is absent.
type File struct {
	version fileVersion
	size    int64
	target  string
	// Missing means that the repository lacks the content, as a partial clone may.
	Missing bool
}

// Submodule returns the commit of a gitlink, and "" for any other file.
func (f File) Submodule() string {
	if f.version.mode != modeGitlink {
		return ""
	}
	return string(f.version.id)
}

// Node returns the file as a checkout would make it, with its content read from contents, which may be nil.
// A gitlink is a file with the line that git's patches give it.
func (f File) Node(contents *Contents) (n tree.Node) {
	switch f.version.mode {
	case 0:
		return n
	case modeSymlink:
		n.Entry = tree.Entry{Kind: tree.Symlink, Perm: 0o777, Size: f.size, Target: f.target}
	case modeGitlink:
		n = tree.Node{Entry: tree.Entry{Perm: 0o644}}.WithBytes([]byte("Subproject commit " + f.version.id + "\n"))
	default:
		n.Entry = tree.Entry{Kind: tree.File, Perm: f.version.mode & 0o777, Size: f.size}
		if contents != nil && !f.Missing {
			n.Content = blobContent{contents, f.version.id}
		}
	}
	// The object's name stands in for an inode number, so that two versions have different stamps.
	n.Ino = binary.BigEndian.Uint64(f.version.id.raw())
	return n
}

// A mergeView says what a merge's files are compared with.
type mergeView uint8

const (
	againstFirstParent mergeView = iota
	againstEveryParent
)

// addFiles fills in the Files of commits, with three git processes unless objects are missing.
func (t *tempRepo) addFiles(commits []*Commit, view mergeView) error {
	if len(commits) == 0 {
		return nil
	}
	flag := "-M"
	if view == againstEveryParent {
		flag = "-c"
	}
	err := t.diffTrees(commits, view, flag)
	if isGitError(err) {
		// A partial clone lacks the contents that the search for renames reads, and may lack trees too.
		if view == againstFirstParent {
			flag = "--no-renames"
		}
		if err = t.markIncomplete(commits); err == nil {
			err = t.diffTrees(slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return c.Incomplete }), view, flag)
		}
	}
	if err != nil {
		return err
	}
	var files []*File
	for _, c := range commits {
		for i := range c.Files {
			files = append(files, &c.Files[i].Before, &c.Files[i].After)
		}
	}
	files = slices.DeleteFunc(files, func(f *File) bool { return f.version.mode == 0 || f.version.mode == modeGitlink })
	if err := t.addSizes(files); err != nil {
		return err
	}
	return t.addTargets(files)
}

// diffTrees has one git process list the changed paths of every commit.
func (t *tempRepo) diffTrees(commits []*Commit, view mergeView, flag string) error {
	var input strings.Builder
	byID := map[string]*Commit{}
	for _, c := range commits {
		byID[c.ID] = c
		input.WriteString(c.ID)
		if view == againstFirstParent && len(c.Parents) > 1 {
			input.WriteString(" " + c.Parents[0])
		}
		input.WriteString("\n")
	}
	out, err := t.run(input.String(), "diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", flag)
	if err != nil {
		return err
	}
	var commit *Commit
	for fields := splitAtNUL(out); len(fields) > 0; {
		if next := byID[fields[0]]; next != nil {
			commit, fields = next, fields[1:]
			continue
		}
		change, rest, ok := parseRawChange(fields)
		if !ok || commit == nil {
			return fmt.Errorf("git diff-tree printed %q", fields[0])
		}
		commit.Files, fields = append(commit.Files, change), rest
	}
	return nil
}

// parseRawChange reads one record of git's raw format: a colon for each parent; the modes, and then the
// objects, of each parent and of the result; a status; and a path or, for a rename, two.
func parseRawChange(fields []string) (change FileChange, rest []string, ok bool) {
	record := strings.TrimLeft(fields[0], ":")
	parents, words := len(fields[0])-len(record), strings.Fields(record)
	if parents == 0 || len(words) != 2*parents+3 || len(fields) < 2 {
		return change, nil, false
	}
	modes, ids, status := words[:parents+1], words[parents+1:], words[len(words)-1]
	change.Before.version, change.After.version = parseVersion(modes[0], ids[0]), parseVersion(modes[parents], ids[parents])
	if parents == 1 && status[0] == 'R' && len(fields) > 2 {
		change.OldPath, fields = fields[1], fields[1:]
	}
	change.Path = fields[1]
	return change, fields[2:], true
}

// markIncomplete marks the commits whose tree is missing, or a parent's.
func (t *tempRepo) markIncomplete(commits []*Commit) error {
	var input strings.Builder
	for _, c := range commits {
		for _, id := range append([]string{c.ID}, c.Parents...) {
			input.WriteString(id + "^{tree}\n")
		}
	}
	out, err := t.run(input.String(), "cat-file", "--buffer", "--batch-check=%(objecttype)")
	missing := map[string]bool{}
	for line := range strings.Lines(out) {
		if id, ok := strings.CutSuffix(line, "^{tree} missing\n"); ok {
			missing[id] = true
		}
	}
	for _, c := range commits {
		c.Incomplete = missing[c.ID] || slices.ContainsFunc(c.Parents, func(id string) bool { return missing[id] })
	}
	return err
}

// askAboutBlobs runs cat-file, with each of the files' blobs once as its input.
func (t *tempRepo) askAboutBlobs(files []*File, mode string) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	ids := make([]oid, len(files))
	for i, f := range files {
		ids[i] = f.version.id
	}
	slices.Sort(ids)
	return t.run(idLines(slices.Compact(ids)), "cat-file", "--buffer", mode)
}

func (t *tempRepo) addSizes(files []*File) error {
	out, err := t.askAboutBlobs(files, "--batch-check")
	sizes := map[oid]int{}
	for line := range strings.Lines(out) {
		if id, size, ok := parseBlobHeader(line); ok {
			sizes[id] = size
		}
	}
	for _, f := range files {
		size, found := sizes[f.version.id]
		f.size, f.Missing = int64(size), !found
	}
	return err
}

// addTargets reads the targets of the symlinks among files. A blob that is too long to be a target cannot
// be checked out as a link, so it counts as a regular file.
func (t *tempRepo) addTargets(files []*File) error {
	var links []*File
	for _, f := range files {
		switch {
		case f.version.mode != modeSymlink || f.Missing:
		case f.size >= unix.PathMax:
			f.version.mode = modeFile
		default:
			links = append(links, f)
		}
	}
	out, err := t.askAboutBlobs(links, "--batch")
	targets := map[oid]string{}
	for out != "" {
		header, rest, _ := strings.Cut(out, "\n")
		id, size, ok := parseBlobHeader(header)
		if !ok || size >= len(rest) {
			return cmp.Or(err, fmt.Errorf("git cat-file printed %q", header))
		}
		targets[id], out = rest[:size], rest[size+1:]
	}
	for _, f := range links {
		f.target = targets[f.version.id]
	}
	return err
}
