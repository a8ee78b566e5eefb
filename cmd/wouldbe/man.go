//go:build man

// With the tag man, the program writes its manual pages and completions below a share directory,
// and does nothing else. That keeps the Markdown converter out of the program that users run.
package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run -tags man ./cmd/wouldbe SHARE")
		os.Exit(exitFailure)
	}
	if err := writeShare(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailure)
	}
}

func writeShare(share string) error {
	root := (&app{}).newRoot()
	root.DisableAutoGenTag = true
	for shell, path := range map[string]string{
		"bash": "bash-completion/completions/wouldbe", "zsh": "zsh/site-functions/_wouldbe", "fish": "fish/vendor_completions.d/wouldbe.fish",
	} {
		var script bytes.Buffer
		path = filepath.Join(share, path)
		if err := writeCompletion(&script, root, shell); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, script.Bytes(), 0o644); err != nil {
			return err
		}
	}
	pages := filepath.Join(share, "man/man1")
	if err := os.MkdirAll(pages, 0o755); err != nil {
		return err
	}
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "wouldbe " + version, Manual: "User Commands"}, pages)
}
