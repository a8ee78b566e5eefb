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

// selection completes what the flags have begun, since the user's paths start at the current directory.
func (a *app) selection(t target, sel *session.Selection, paths, hunks []string) error {
	sel.Paths = a.absolutes(paths)
	for _, globs := range [][]string{sel.Include, sel.Exclude} {
		for i, glob := range globs {
			globs[i] = a.anchor(t.w.Dir(), glob)
		}
	}
	for _, hunk := range hunks {
		i := strings.LastIndexByte(hunk, ':')
		n, err := strconv.Atoi(hunk[i+1:])
		if i <= 0 || err != nil {
			return hint.New(fmt.Sprintf("%q does not name a hunk", hunk), "write PATH:N, as in --hunk src/app.go:2")
		}
		sel.Hunks = append(sel.Hunks, session.Hunk{Path: a.absolute(hunk[:i]), Number: n})
	}
	return nil
}

func globFlags(cmd *cobra.Command, sel *session.Selection) {
	cmd.Flags().StringArrayVar(&sel.Include, "include", nil, "only the paths that match this gitignore-style `GLOB`")
	cmd.Flags().StringArrayVar(&sel.Exclude, "exclude", nil, "not the paths that match this `GLOB`")
}

// absolute makes a path argument absolute. Its last name is literal, even if it is a symlink.
func (a *app) absolute(path string) string {
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		dir := a.dir
		if dir == "" {
			dir, _ = syscall.Getwd() // without one, the path matches nothing
		}
		return filepath.Join(dir, path)
	}
	// An absolute path may begin with symlinks that the user does not think of, as $HOME can.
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

func (a *app) absolutes(paths []string) []string {
	all := make([]string, len(paths))
	for i, path := range paths {
		all[i] = a.absolute(path)
	}
	return all
}

// anchor rewrites a glob that is written as a path, absolute or from the current directory, to start
// at the workspace's top.
func (a *app) anchor(workspace, glob string) string {
	pattern := strings.TrimPrefix(glob, "!")
	negation, rest := glob[:len(glob)-len(pattern)], pattern
	for strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../") {
		_, rest, _ = strings.Cut(rest, "/")
	}
	if rest != pattern {
		dir := strings.TrimPrefix(a.absolute(pattern[:len(pattern)-len(rest)])+"/", workspace+"/")
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
		return negation + "/" + strings.TrimLeft(literal, "/") + rest
	}
	if below, ok := strings.CutPrefix(a.absolute(pattern), workspace+"/"); ok && filepath.IsAbs(pattern) {
		return negation + "/" + below + pattern[len(strings.TrimSuffix(pattern, "/")):]
	}
	return glob
}
