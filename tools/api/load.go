package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// A module is the code as it is now.
type module struct {
	dir, path string
	// public has the packages that another module can import.
	public []*types.Package
	// exportFiles maps an import path to the compiler's description of that package.
	exportFiles map[string]string
	// compiled reads those files. It is the toolchain's own reader, so it knows their format.
	compiled types.Importer
}

type listedPackage struct {
	ImportPath, Name, Export string
	GoFiles                  []string
	Module                   struct{ Path string }
}

func loadModule(dir string) (*module, error) {
	listed, err := goList(dir, "-json=ImportPath,Name,GoFiles,Module", "./...")
	if err != nil {
		return nil, err
	}
	m := &module{dir: dir, exportFiles: map[string]string{}}
	m.compiled = importer.ForCompiler(token.NewFileSet(), "gc", m.openExportFile)
	var paths []string
	for _, p := range listed {
		isLibrary := p.Name != "main" && len(p.GoFiles) > 0
		if isLibrary && !isInternal(p.ImportPath) {
			m.path = p.Module.Path
			paths = append(paths, p.ImportPath)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s has no package that can be imported", dir)
	}
	if err := m.compile(paths...); err != nil {
		return nil, err
	}
	for _, path := range paths {
		pkg, err := m.compiled.Import(path)
		if err != nil {
			return nil, err
		}
		m.public = append(m.public, pkg)
	}
	return m, nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func (m *module) contains(pkg *types.Package) bool {
	return pkg != nil && strings.HasPrefix(pkg.Path()+"/", m.path+"/")
}

// compile notes the export files of some packages and of all that they import.
func (m *module) compile(paths ...string) error {
	listed, err := goList(m.dir, append([]string{"-json=ImportPath,Export", "-export", "-deps"}, paths...)...)
	for _, p := range listed {
		m.exportFiles[p.ImportPath] = p.Export
	}
	return err
}

func (m *module) openExportFile(path string) (io.ReadCloser, error) {
	// A baseline may name a package that the module no longer imports.
	if m.exportFiles[path] == "" {
		if err := m.compile(path); err != nil {
			return nil, err
		}
	}
	return os.Open(m.exportFiles[path])
}

func goList(dir string, args ...string) (listed []listedPackage, err error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w\n%s", err, &stderr)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		listed = append(listed, p)
	}
	return listed, nil
}

// parseBaseline returns a baseline's public packages. Packages of other modules are taken as they are now.
func parseBaseline(data []byte, current *module) (public []*types.Package, err error) {
	files := txtar.Parse(data).Files
	stored := &baselineImporter{sources: map[string][]byte{}, checked: map[string]*types.Package{}, others: current.compiled}
	for _, file := range files {
		stored.sources[file.Name] = file.Data
	}
	for _, file := range files {
		pkg, err := stored.Import(file.Name)
		if err != nil {
			return nil, err
		}
		if !isInternal(file.Name) {
			public = append(public, pkg)
		}
	}
	if len(public) == 0 {
		return nil, errors.New("it has no packages, so it guards nothing")
	}
	return public, nil
}

// A baselineImporter type-checks the packages of a baseline, each once.
type baselineImporter struct {
	sources map[string][]byte
	checked map[string]*types.Package
	others  types.Importer
}

func (b *baselineImporter) Import(path string) (*types.Package, error) {
	source, isStored := b.sources[path]
	if !isStored {
		return b.others.Import(path)
	}
	if pkg := b.checked[path]; pkg != nil {
		return pkg, nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: b, IgnoreFuncBodies: true}
	pkg, err := config.Check(path, positions, []*ast.File{file}, nil)
	b.checked[path] = pkg
	return pkg, err
}
