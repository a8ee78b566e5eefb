package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/session"
)

func selectionFlags(cmd *cobra.Command, sel *session.Selection, hunks *[]string) {
	globFlags(cmd, sel)
	cmd.Flags().StringArrayVar(hunks, "hunk", nil, "one hunk, as `PATH:N`, counted from 1 as diff prints them")
}

// fillSelection adds the path and hunk arguments to sel, and rewrites the globs that the flags have put
// there. The user's paths start at the current directory, but those of a Selection start at the workspace.
func (a *app) fillSelection(t target, sel *session.Selection, paths, hunks []string) error {
	sel.Paths = a.absolutePaths(paths)
	for _, globs := range [][]string{sel.Include, sel.Exclude} {
		for i, glob := range globs {
			globs[i] = a.globFromTop(t.w.Dir(), glob)
		}
	}
	for _, hunk := range hunks {
		i := strings.LastIndexByte(hunk, ':')
		n, err := strconv.Atoi(hunk[i+1:])
		if i <= 0 || err != nil {
			return hint.New(fmt.Sprintf("%q does not name a hunk", hunk), "write PATH:N, as in --hunk src/app.go:2")
		}
		sel.Hunks = append(sel.Hunks, session.Hunk{Path: a.absolutePath(hunk[:i]), Number: n})
	}
	return nil
}

func globFlags(cmd *cobra.Command, sel *session.Selection) {
	cmd.Flags().StringArrayVar(&sel.Include, "include", nil, "only the paths that match this gitignore-style `GLOB`")
	cmd.Flags().StringArrayVar(&sel.Exclude, "exclude", nil, "not the paths that match this `GLOB`")
}

// absolutePath makes a path argument absolute. It does not follow a symlink at the end of the path.
func (a *app) absolutePath(path string) string {
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		dir := a.dir
		if dir == "" {
			dir, _ = syscall.Getwd() // If this fails, the path matches nothing.
		}
		return filepath.Join(dir, path)
	}
	// $PWD and $HOME may lead through symlinks, whereas a session knows only real paths.
	path = filepath.Clean(path)
	for _, top := range []string{os.Getenv("PWD"), os.Getenv("HOME")} {
		if rel, err := filepath.Rel(top, path); err == nil && filepath.IsLocal(rel) {
			if real, err := filepath.EvalSymlinks(top); err == nil {
				return filepath.Join(real, rel)
			}
		}
	}
	return path
}

func (a *app) absolutePaths(paths []string) []string {
	all := make([]string, len(paths))
	for i, path := range paths {
		all[i] = a.absolutePath(path)
	}
	return all
}

// globFromTop rewrites a glob that is absolute, or begins with ./ or ../, to start at the top of the
// workspace. It returns any other glob as it is.
func (a *app) globFromTop(workspace, glob string) string {
	pattern := strings.TrimPrefix(glob, "!")
	negation, rest := glob[:len(glob)-len(pattern)], pattern
	for strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../") {
		_, rest, _ = strings.Cut(rest, "/")
	}
	if rest != pattern {
		dir := strings.TrimPrefix(a.absolutePath(pattern[:len(pattern)-len(rest)])+"/", workspace+"/")
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
		return negation + "/" + strings.TrimLeft(literal, "/") + rest
	}
	if below, ok := strings.CutPrefix(a.absolutePath(pattern), workspace+"/"); ok && filepath.IsAbs(pattern) {
		return negation + "/" + below + pattern[len(strings.TrimSuffix(pattern, "/")):]
	}
	return glob
}
