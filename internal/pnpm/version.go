package pnpm

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A manifest is a package.json.
type manifest struct{ Name, Version, PackageManager string }

// readManifest returns the zero manifest if dir has none that is valid.
func readManifest(dir tree.Path) (m manifest) {
	if json.Unmarshal([]byte(readFile(dir.Join("package.json"))), &m) != nil {
		return manifest{}
	}
	return m
}

// program returns the pnpm on PATH, or "".
func (u User) program() string {
	for _, dir := range filepath.SplitList(u.get("PATH")) {
		if path := filepath.Join(dir, "pnpm"); unix.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	return ""
}

// majorVersion returns the major version of the pnpm that would serve a project, or 0 if only running pnpm could tell.
func (u User) majorVersion(project tree.Path) int {
	version, named := strings.CutPrefix(readManifest(project).PackageManager, "pnpm@")
	if !named {
		version = u.installedVersion()
	}
	major, _, _ := strings.Cut(version, ".")
	number, _ := strconv.Atoi(major)
	return number
}

// installedVersion reads the version of the package that the pnpm on PATH belongs to.
func (u User) installedVersion() string {
	program, err := filepath.EvalSymlinks(u.program())
	if err != nil || !filepath.IsAbs(program) {
		return ""
	}
	dir := tree.Path(program).Dir()
	for _, m := range []manifest{readManifest(dir), readManifest(dir.Dir())} {
		if m.Name == "pnpm" {
			return m.Version
		}
	}
	return ""
}

// HasManifest reports whether dir is a package, which pnpm or any other manager may come to serve.
func HasManifest(dir tree.Path) bool { return exists(dir.Join("package.json")) }

// NamedBy reports whether the package in dir asks for pnpm.
func NamedBy(dir tree.Path) bool { return strings.HasPrefix(readManifest(dir).PackageManager, "pnpm@") }
