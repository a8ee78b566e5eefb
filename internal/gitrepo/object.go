package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An oid is an object's name in hexadecimal. "" stands for none.
type oid string

func (id oid) short() string { return string(id[:min(len(id), 7)]) }

// raw returns the binary form. Every oid was checked when it was read.
func (id oid) raw() []byte {
	b, _ := hex.DecodeString(string(id))
	return b
}

func idLines(ids []oid) string {
	var lines strings.Builder
	for _, id := range ids {
		lines.WriteString(string(id) + "\n")
	}
	return lines.String()
}

// An objectFormat is a repository's hash function, as git names it.
type objectFormat string

const (
	formatSHA1   objectFormat = "sha1"
	formatSHA256 objectFormat = "sha256"
)

func (f objectFormat) hash() hash.Hash {
	if f == formatSHA256 {
		return sha256.New()
	}
	return sha1.New()
}

func (f objectFormat) size() int {
	if f == formatSHA256 {
		return sha256.Size
	}
	return sha1.Size
}

func (f objectFormat) zero() oid { return oid(strings.Repeat("0", 2*f.size())) }

func (f objectFormat) valid(s string) bool { return len(s) == 2*f.size() && isHex(s) }

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }

// nameOf returns the oid of an object with the given kind and content.
func (f objectFormat) nameOf(kind string, content []byte) oid {
	sum := f.hash()
	sum.Write(encodeObject(kind, content))
	return oid(hex.EncodeToString(sum.Sum(nil)))
}

// encodeObject returns an object as git hashes it.
func encodeObject(kind string, content []byte) []byte {
	return append(fmt.Appendf(nil, "%s %d\x00", kind, len(content)), content...)
}

// The modes of tree and index entries.
const (
	modeTree       = 0o040000
	modeFile       = 0o100644
	modeExecutable = 0o100755
	modeSymlink    = 0o120000
	modeGitlink    = 0o160000
)

// A fileVersion is what a tree or an index holds for a path. The zero version is absent.
type fileVersion struct {
	mode uint32
	id   oid
}

func (v fileVersion) regular() bool { return v.mode == modeFile || v.mode == modeExecutable }

// modeOf returns the mode that git records for a node, or 0 if git cannot store the node as a blob.
func modeOf(n tree.Node) uint32 {
	switch {
	case n.Kind == tree.Symlink:
		return modeSymlink
	case n.Kind != tree.File:
		return 0
	case n.Perm&0o100 != 0:
		return modeExecutable
	}
	return modeFile
}

// isObjectFile reports whether rel is a loose object or part of a pack. Temporary files are not. Nor are
// caches such as commit graphs and bitmaps, which describe one repository's objects and would be wrong in
// another.
func isObjectFile(rel string) bool {
	dir, name := path.Split(strings.TrimPrefix(rel, "objects/"))
	if dir == "pack/" {
		isTemporary := strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".")
		isCache := strings.HasPrefix(name, "multi-pack-index")
		isPartOfPack := slices.Contains([]string{".pack", ".idx", ".rev", ".promisor", ".mtimes"}, path.Ext(name))
		return isPartOfPack && !isTemporary && !isCache
	}
	return len(dir) == 3 && len(name) >= 38 && isHex(dir[:2]+name)
}

// asCommitted returns the content that git would store for a work-tree file. It converts CRLF to LF,
// unless stored, a committed version of the file, has CRLF too.
func asCommitted(n tree.Node, stored []byte) (data []byte, ok bool) {
	if n.Kind != tree.File {
		return []byte(n.Target), true
	} else if n.Size > diff.MaxText {
		return nil, false
	}
	data, err := n.Bytes()
	if diff.IsText(data) && !bytes.Contains(stored, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, err == nil
}

func (id oid) loosePath() string { return "objects/" + string(id[:2]+"/"+id[2:]) }
