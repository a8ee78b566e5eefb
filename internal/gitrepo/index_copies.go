package gitrepo

import (
	"encoding/binary"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A CopiedFile holds the stamps of a real file and of a copy that has the same content and mtime.
type CopiedFile struct{ Real, Copy tree.Stamp }

// IndexForCopies returns a real index in which each entry that describes a real file describes its copy.
// copies is by the names in the index. Unless gid is negative, it is the group of every copy. Everything
// else stays, git's caches included. An index that does not list every file itself is returned as it is.
func IndexForCopies(index tree.Node, gitDirs []tree.Path, copies map[string]CopiedFile, gid int) (tree.Node, error) {
	if index.Kind != tree.File || len(copies) == 0 {
		return index, nil
	}
	data, err := index.Bytes()
	if err != nil {
		return index, err
	}
	f := realFormat(commonDir(gitDirs))
	entries, unreadable := parseIndex(data, f)
	if unreadable != nil {
		return index, nil
	}
	be, at := binary.BigEndian, 12
	compressed := be.Uint32(data[4:]) == 4
	for _, e := range entries {
		c, copied := copies[e.path]
		if copied && e.stat.changed() == c.Real.Time && e.stat.ino == uint32(c.Real.Ino) {
			be.PutUint32(data[at:], uint32(c.Copy.Time/1e9))
			be.PutUint32(data[at+4:], uint32(c.Copy.Time%1e9))
			be.PutUint32(data[at+20:], uint32(c.Copy.Ino))
			if gid >= 0 {
				be.PutUint32(data[at+32:], uint32(gid))
			}
		}
		at += encodedLength(data[at:], f, compressed)
	}
	body := data[:len(data)-f.size()]
	sum := f.hash()
	sum.Write(body)
	patched := index.WithBytes(sum.Sum(body))
	patched.Mtime = index.Mtime // Git distrusts the entries that are as new as their index.
	return patched, nil
}
