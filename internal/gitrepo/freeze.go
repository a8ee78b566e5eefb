package gitrepo

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Role says how a copy of a git directory should treat one of its paths.
type Role uint8

const (
	// Metadata may change at any time, so it needs a copy.
	Metadata Role = iota
	// Object never changes, and may be removed.
	Object
	// Transient belongs to a git process that is running, and would only get in another's way.
	Transient
	// Annexed is git-annex's content, which is large, and whose link counts git-annex goes by.
	Annexed
)

// RoleInGitDir takes a path relative to a git directory. It goes by the name alone, also in a submodule.
func RoleInGitDir(rel string) Role {
	name := path.Base(rel)
	if strings.HasSuffix(name, ".lock") {
		return Transient
	} else if strings.Contains("/"+rel, "/refs/") {
		return Metadata
	}
	if name == "gc.pid" || strings.HasPrefix(name, "fsmonitor--daemon") {
		return Transient
	} else if strings.HasSuffix("/"+rel, "/"+annexObjects) {
		return Annexed
	}
	at := strings.LastIndex("/"+rel, "/objects/")
	if at < 0 {
		return Metadata
	}
	_, isLFS := lfsIDAt("lfs/" + rel[at:])
	switch {
	case isLFS || isObjectFile(rel[at:]):
		return Object
	case strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-"):
		return Transient
	}
	return Metadata
}

// ActivityStamp returns a text that changes when git moves a real work tree's HEAD, writes its index or packs its refs.
func ActivityStamp(gitDirs []tree.Path) (stamp string) {
	if len(gitDirs) == 0 {
		return ""
	}
	own, common := gitDirs[0], commonDir(gitDirs)
	for _, p := range []tree.Path{own.Join("HEAD"), own.Join("index"), own.Join("logs/HEAD"), common.Join("packed-refs"), common.Join(reftableList)} {
		n, _ := tree.Live().Stat(p)
		stamp += fmt.Sprint(n.Stamp())
	}
	return stamp
}

// StillSince reports whether git has been idle in a real work tree since ActivityStamp gave before.
func StillSince(gitDirs []tree.Path, before string) bool {
	if len(gitDirs) == 0 {
		return true
	}
	lock, _ := tree.Live().Stat(gitDirs[0].Join("index.lock"))
	return !lock.Exists() && ActivityStamp(gitDirs) == before
}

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

// encodedLength returns the length of the entry that rest begins with, which parseIndex has accepted.
func encodedLength(rest []byte, f objectFormat, compressed bool) int {
	at := 40 + f.size() + 2
	if binary.BigEndian.Uint16(rest[at-2:])&flagExtended != 0 {
		at += 2
	}
	if compressed {
		_, n := offsetVarint(rest[at:])
		at += n
	}
	end := at + bytes.IndexByte(rest[at:], 0) + 1
	if compressed {
		return end
	}
	return (end + 7) &^ 7
}
