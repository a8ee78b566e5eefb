package gitrepo

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A fileChange is what differs at one path between two commits.
type fileChange struct {
	before, after fileVersion
	// movedTo is the path that has after, if the file was renamed.
	movedTo string
}

// changesBetween compares two commits, either of which may be "". The flag "-M" finds renames.
func (o *objectStore) changesBetween(from, to oid, flags ...string) map[string]fileChange {
	changes := map[string]fileChange{}
	if from == to {
		return changes
	}
	args := slices.Concat([]string{"diff-tree", "-r", "-z", "--no-abbrev"}, flags, []string{o.treeName(from), o.treeName(to)})
	for fields := splitAtNUL(o.recall(args...)); len(fields) >= 2 && o.err == nil; fields = fields[2:] {
		// A record is ":MODE MODE ID ID STATUS", and one path or, for a rename, two.
		about, path := strings.Fields(strings.TrimPrefix(fields[0], ":")), fields[1]
		c := fileChange{before: parseVersion(about[0], about[2]), after: parseVersion(about[1], about[3])}
		if about[4][0] == 'R' {
			fields = fields[1:]
			c.movedTo = fields[1]
		}
		changes[path] = c
	}
	return changes
}

// treeName returns a name that git accepts for a commit's tree. For "" it is the empty tree, which git
// knows without having stored it.
func (o *objectStore) treeName(commit oid) string {
	if commit == "" {
		return strings.TrimSpace(o.recall("hash-object", "-t", "tree", "--stdin"))
	}
	return string(commit)
}

func parseVersion(octalMode, id string) fileVersion {
	mode, err := strconv.ParseUint(octalMode, 8, 32)
	if err != nil || mode == 0 {
		return fileVersion{}
	}
	return fileVersion{uint32(mode), oid(id)}
}

// blobContents holds blobs by name.
type blobContents map[oid][]byte

// placeholderFor stands for the content of a blob that is not read. It is binary, so it never merges as
// text, and it differs from blob to blob.
func placeholderFor(id oid) []byte { return []byte("\x00" + id) }

// readBlobs reads any number of blobs with two git processes. If a blob is missing or too large to be
// text, its content is a short binary placeholder.
func (o *objectStore) readBlobs(versions []fileVersion) blobContents {
	blobs := blobContents{}
	for _, v := range versions {
		if v.id != "" {
			blobs[v.id] = placeholderFor(v.id)
		}
	}
	if len(blobs) == 0 {
		return blobs
	}
	all := idLines(slices.Collect(maps.Keys(blobs)))
	var small strings.Builder
	for line := range strings.Lines(o.runGit(all, "cat-file", "--buffer", "--batch-check")) {
		if id, size, ok := parseBlobHeader(line); ok && size <= diff.MaxText {
			small.WriteString(string(id) + "\n")
		}
	}
	for out := o.runGit(small.String(), "cat-file", "--buffer", "--batch"); out != ""; {
		header, rest, _ := strings.Cut(out, "\n")
		id, size, ok := parseBlobHeader(header)
		if !ok || size >= len(rest) {
			break
		}
		blobs[id], out = []byte(rest[:size]), rest[size+1:]
	}
	return blobs
}

// parseBlobHeader reads the line "ID blob SIZE".
func parseBlobHeader(line string) (id oid, size int, ok bool) {
	name, rest, isBlob := strings.Cut(strings.TrimSuffix(line, "\n"), " blob ")
	size, err := strconv.Atoi(rest)
	return oid(name), size, isBlob && err == nil
}
