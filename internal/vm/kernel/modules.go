package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// Modules says where a kernel has each module.
type Modules struct {
	kernel Kernel
	// files holds the path of each module by its name, or "" if the module is built in.
	files map[string]string
}

// Modules lists the kernel's modules. It does not need depmod's index, which an unpacked package lacks.
func (k Kernel) Modules() Modules {
	m := Modules{k, map[string]string{}}
	// A module that cannot be listed is reported as missing.
	_ = filepath.WalkDir(filepath.Join(k.ModulesDir, "kernel")+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.Contains(entry.Name(), ".ko") {
			m.files[moduleName(path)] = path
		}
		return nil
	})
	builtIn, _ := os.ReadFile(filepath.Join(k.ModulesDir, "modules.builtin"))
	for path := range strings.FieldsSeq(string(builtIn)) {
		m.files[moduleName(path)] = ""
	}
	return m
}

func moduleName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

// Has reports whether the kernel has all of some modules.
func (m Modules) Has(names ...string) bool { return m.Require(names...) == nil }

// Require names those of some modules that the kernel lacks.
func (m Modules) Require(names ...string) error {
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := m.files[name]
		return found
	})
	if len(missing) == 0 {
		return nil
	}
	return hint.New(fmt.Sprintf("Linux %s lacks the modules %s in %s", m.kernel.Release, strings.Join(missing, ", "), m.kernel.ModulesDir),
		"install the rest of that kernel's modules, "+useAnother)
}

// A module is one file's content, uncompressed.
type module struct {
	name    string
	content []byte
}

// withDependencies reads some modules and all that they need, in the order in which to load them.
func (m Modules) withDependencies(names []string) (ordered []module, err error) {
	seen := map[string]bool{}
	var visit func(name string) error
	visit = func(name string) error {
		if err := m.Require(name); err != nil || seen[name] || m.files[name] == "" {
			return err
		}
		seen[name] = true
		content, err := readModule(m.files[name])
		if err != nil {
			return err
		}
		for _, dependency := range dependencies(content) {
			if err := visit(moduleName(dependency)); err != nil {
				return err
			}
		}
		ordered = append(ordered, module{name, content})
		return nil
	}
	for _, name := range names {
		if err := visit(name); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// dependencies reads the line of a module's .modinfo section that names the modules which it needs.
func dependencies(content []byte) []string {
	_, rest, _ := bytes.Cut(content, []byte("\x00depends="))
	list, _, _ := bytes.Cut(rest, []byte{0})
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == ',' })
}

// readModule uncompresses a module with the program for its format. Not every kernel can do that itself, and linking
// in the libraries would slow every start of wouldbe.
func readModule(path string) ([]byte, error) {
	program := map[string]string{".xz": "xz", ".zst": "zstd", ".gz": "gzip"}[filepath.Ext(path)]
	if program == "" {
		return os.ReadFile(path)
	}
	content, err := exec.Command(program, "-dc", path).Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, hint.New(fmt.Sprintf("%s is compressed, and %s is not installed", path, program), "install "+program)
	} else if err != nil {
		return nil, hint.With(fmt.Errorf("%s -dc %s: %w", program, path, err), "install that kernel's modules again")
	}
	return content, nil
}
