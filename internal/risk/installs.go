package risk

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
	"github.com/wouldbe-cli/wouldbe/internal/packages"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// InstallScript returns the reason for a change to one of the project's own files that makes the next install or
// build run new code, or "".
func InstallScript(p tree.Path, before, after tree.Node) string {
	if after.Kind != tree.File {
		return ""
	}
	switch p.Base() {
	case "package.json", "composer.json":
		if names := packages.NewInstallScripts(contentOf(before), contentOf(after)); len(names) > 0 {
			return "a new install script: " + strings.Join(names, ", ")
		}
	case "package-lock.json", "npm-shrinkwrap.json":
		if names := packagesWithNewScripts(p, before, contentOf(after)); len(names) > 0 {
			return "new packages with install scripts: " + text.QuoteSome(names)
		}
	case "build.rs", "setup.py", "binding.gyp", ".pnpmfile.cjs":
		if !before.Exists() {
			return "a new install script, which a build or an install runs unasked"
		}
	}
	return ""
}

func packagesWithNewScripts(p tree.Path, before tree.Node, after []byte) (names []string) {
	if !bytes.Contains(after, []byte("hasInstallScript")) {
		return nil
	}
	for _, c := range packages.Compare(p.Base(), contentOf(before), after) {
		if c.NewInstallScript {
			names = append(names, c.Name)
		}
	}
	return names
}

// contentOf returns nothing for a file that is too large to be text, or that has changed since it was listed.
func contentOf(n tree.Node) []byte {
	if n.Kind != tree.File || n.Size > diff.MaxText {
		return nil
	}
	data, _ := n.Bytes()
	return data
}

// HandEdit is the reason for a change that HandEdits finds.
const HandEdit = "edited by hand in node_modules, so the next install undoes it"

// HandEdits tells an edit of an installed package from the work of a package manager.
type HandEdits struct {
	// Change returns the real version of a path and what a commit makes it, if the session has changed that path.
	Change func(tree.Path) (before, after tree.Node, changed bool)

	// installed has, for each package that was asked about, whether the session has added it or changed its version.
	installed map[tree.Path]bool
	// finished has, for each node_modules, when the session's last install there ended, or 0.
	finished map[tree.Path]int64
}

// Has reports whether the change of a file was made by hand.
func (e *HandEdits) Has(p tree.Path, after tree.Entry) bool {
	modules, pkg := packageOf(p)
	isCode := slices.Contains([]string{".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".json", ".css", ".sh"}, path.Ext(string(p)))
	if pkg == "" || !isCode || after.Kind != tree.File {
		return false
	}
	if ended := e.installEnd(modules); ended != 0 && after.Mtime > ended {
		return true
	}
	return !e.wasInstalled(pkg)
}

// packageOf returns the outermost node_modules above a file, and the package that holds the file. pkg is "" for a
// file outside any package, and for one in a cache or another hidden directory.
func packageOf(p tree.Path) (modules, pkg tree.Path) {
	const name = "/node_modules/"
	first, last := strings.Index(string(p), name), strings.LastIndex(string(p), name)
	if first < 0 {
		return "", ""
	}
	inner, depth := p[:last+len(name)-1], 1
	names := strings.Split(p.Rel(inner), "/")
	if names[0][0] == '@' {
		depth = 2
	}
	if len(names) <= depth || slices.ContainsFunc(names, func(name string) bool { return name[0] == '.' }) {
		return "", ""
	}
	return p[:first+len(name)-1], inner.Join(strings.Join(names[:depth], "/"))
}

// installEnd goes by the file that npm, pnpm or Yarn writes last.
func (e *HandEdits) installEnd(modules tree.Path) int64 {
	if e.finished == nil {
		e.finished = map[tree.Path]int64{}
	}
	ended, known := e.finished[modules]
	if known {
		return ended
	}
	for _, name := range []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"} {
		if _, after, changed := e.Change(modules.Join(name)); changed {
			ended = max(ended, after.Mtime)
		}
	}
	e.finished[modules] = ended
	return ended
}

func (e *HandEdits) wasInstalled(pkg tree.Path) bool {
	if e.installed == nil {
		e.installed = map[tree.Path]bool{}
	}
	installed, known := e.installed[pkg]
	if known {
		return installed
	}
	manifest := pkg.Join("package.json")
	if before, after, changed := e.Change(manifest); changed {
		installed = !before.Exists() || packages.VersionOf(contentOf(before)) != packages.VersionOf(contentOf(after))
	} else {
		// A directory without a manifest is no package, and nothing would put its files back.
		real, _ := tree.Live().Stat(manifest)
		installed = !real.Exists()
	}
	e.installed[pkg] = installed
	return installed
}
