// Package mtime chooses modification times so that the next build is right. Build tools take a
// product that is newer than its sources as up to date. docs/builds.md has the rule.
package mtime

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Role is what a file is to a build.
type Role uint8

// The roles.
const (
	// Unknown is a file that may be either.
	Unknown Role = iota
	// Source is a file that people write.
	Source
	// Product is a file that a tool makes.
	Product
)

var (
	sourceExtensions = set(`.c .h .cc .cpp .cxx .hh .hpp .m .mm .s .S .asm .f90 .cu .y .l .go .rs .zig .java .kt .scala .cs .swift
		.hs .ml .mli .erl .ex .py .pyx .rb .php .sh .ts .tsx .mts .cts .jsx .vue .svelte .scss .less .proto .tex .mk .cmake .toml`)
	productExtensions = set(`.o .obj .lo .a .la .so .ko .d .gch .pch .rlib .rmeta .class .jar .pyc .beam .hi .cmi .cmo .cmx
		.exe .dll .wasm .map .tsbuildinfo .out .stamp .log`)
	// productNames are the usual names of a build's output, as a file or as a directory.
	productNames = set(`build _build dist out obj target`)
	// toolDirs hold nothing that people write, whether or not git ignores them.
	toolDirs = set(`node_modules __pycache__ .git`)
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// IsSourceName reports whether a name is one that people give to the files that they write.
func IsSourceName(name string) bool {
	return sourceExtensions[path.Ext(name)] || slices.Contains(makefileNames, name)
}

// Roles tells sources from products, by their names, by what git ignores and by the makefiles above
// them. It reads those files as they are needed, and is not safe for concurrent use.
type Roles struct {
	files     tree.Reader
	workspace tree.Path
	ignored   *gitrepo.Ignore
	makefiles map[tree.Path]*makefile
	// outputs has the answers of holdsProducts, and names the listings for exists.
	outputs map[tree.Path]bool
	names   map[tree.Path][]string
}

// NewRoles returns the roles in a workspace as files shows it.
func NewRoles(files tree.Reader, workspace tree.Path) *Roles {
	return &Roles{
		files: files, workspace: workspace, ignored: gitrepo.Ignored(files, workspace),
		makefiles: map[tree.Path]*makefile{}, outputs: map[tree.Path]bool{}, names: map[tree.Path][]string{},
	}
}

// Of returns the role of the file n at p.
func (r *Roles) Of(p tree.Path, n *tree.Node) Role {
	name := p.Base()
	switch {
	case r.holdsProducts(p.Dir()), r.isMakeTarget(p), strings.HasSuffix(name, ".d.ts") && r.isCompiledScript(p, ".d.ts"):
		return Product
	case IsSourceName(name):
		return Source
	case productExtensions[path.Ext(name)], r.hasProductName(p), r.isCompiledScript(p, ".js"), isProgram(n):
		return Product
	}
	if _, ignored := r.ignored.Top(p, false); ignored {
		return Product
	}
	return Unknown
}

// holdsProducts reports whether everything below dir is a product.
func (r *Roles) holdsProducts(dir tree.Path) bool {
	if r.workspace.In(dir) {
		return false
	}
	holds, known := r.outputs[dir]
	if !known {
		holds = toolDirs[dir.Base()] || r.holdsProducts(dir.Dir())
		if !holds {
			_, holds = r.ignored.Top(dir, true)
		}
		if !holds {
			tag, _ := r.files.Stat(dir.Join("CACHEDIR.TAG")) // Cargo marks its target directory so, under any name.
			holds = tag.Exists()
		}
		r.outputs[dir] = holds
	}
	return holds
}

// hasProductName looks at the names in p that it does not share with the workspace.
func (r *Roles) hasProductName(p tree.Path) bool {
	for ; !r.workspace.In(p); p = p.Dir() {
		if productNames[p.Base()] {
			return true
		}
	}
	return false
}

// isCompiledScript reports whether p ends in suffix and has a TypeScript source beside it.
func (r *Roles) isCompiledScript(p tree.Path, suffix string) bool {
	stem, ok := strings.CutSuffix(string(p), suffix)
	return ok && (r.exists(tree.Path(stem+".ts")) || r.exists(tree.Path(stem+".tsx")))
}

// exists lists each directory once, which costs far less than a lookup for each of its files.
func (r *Roles) exists(p tree.Path) bool {
	names, listed := r.names[p.Dir()]
	if !listed {
		names, _ = r.files.List(p.Dir())
		r.names[p.Dir()] = names
	}
	_, found := slices.BinarySearch(names, p.Base())
	return found
}

func isProgram(n *tree.Node) bool {
	const magic = "\x7fELF"
	if n.Perm&0o100 == 0 {
		return false
	}
	s, err := n.Open()
	if err != nil {
		return false
	}
	defer s.Close()
	start, _ := io.ReadAll(io.NewSectionReader(s, 0, int64(len(magic))))
	return string(start) == magic
}
