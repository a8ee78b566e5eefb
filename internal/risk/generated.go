package risk

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// IsGeneratedName reports whether only a program writes files of this name.
func IsGeneratedName(name string) bool {
	switch name {
	case "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb", "deno.lock",
		"go.sum", "go.work.sum", "Cargo.lock", "poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock", "pixi.lock", "Gemfile.lock",
		"composer.lock", "flake.lock", "mix.lock", "pubspec.lock", "Podfile.lock", "Package.resolved", "packages.lock.json",
		"gradle.lockfile", "MODULE.bazel.lock", ".terraform.lock.hcl", ".pnp.cjs":
		return true
	}
	endings := [...]string{".min.js", ".min.mjs", ".min.css", ".js.map", ".mjs.map", ".css.map", ".pb.go", ".pb.cc", ".pb.h", "_pb2.py", "_pb2_grpc.py"}
	return slices.ContainsFunc(endings[:], func(ending string) bool { return strings.HasSuffix(name, ending) })
}

const (
	// sampleSize is how much of a file is read to tell how it was made, and markerWithin how early a marker must come.
	sampleSize, markerWithin = 4096, 512
	// minifiedLine is the mean length of a line from which a script or a style sheet counts as minified.
	minifiedLine = 500
)

// LooksGenerated reports whether a file's content shows that a program wrote it. Where there is a real version, that
// one decides, so that a session cannot fold its edit away. A new file's own marker proves nothing either.
func LooksGenerated(name string, real, result tree.Node) bool {
	mayBeMinified := slices.Contains([]string{".js", ".mjs", ".cjs", ".css"}, path.Ext(name))
	if !real.Exists() {
		return mayBeMinified && isMinified(sampleOf(result))
	}
	sample := sampleOf(real)
	return hasMarker(sample[:min(len(sample), markerWithin)]) || mayBeMinified && isMinified(sample)
}

// hasMarker takes either case of the first letter. It spells one mark in two parts, or this file would have it.
func hasMarker(start []byte) bool {
	has := func(words string) bool { return bytes.Contains(start, []byte(words)) }
	return has("@"+"generated") || has("enerated") && has("DO NOT EDIT")
}

func isMinified(sample []byte) bool {
	return len(sample)/(bytes.Count(sample, []byte("\n"))+1) >= minifiedLine
}

// sampleOf returns the start of a file, or nothing if it cannot be read.
func sampleOf(n tree.Node) []byte {
	if n.Kind != tree.File {
		return nil
	}
	content, err := n.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	sample, _ := io.ReadAll(io.NewSectionReader(content, 0, min(n.Size, sampleSize)))
	return sample
}
