package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// A tree is a workspace to measure in: generated files, or else what a shell script makes.
type tree struct {
	name   string
	files  int
	script string
}

var (
	empty  = tree{name: "empty"}
	goTree = tree{name: "go", script: `cp -RL "$GOSRC/." .; chmod -R u+w .; git init -q; git add -A; git -c gc.auto=0 commit -qm first; git gc -q`}
)

func generated(files int) tree { return tree{name: fmt.Sprint(files), files: files} }

func (t tree) ensure(top string) (string, error) {
	dir := filepath.Join(top, "trees", t.name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	aside := dir + ".new"
	if err := os.RemoveAll(aside); err != nil {
		return "", err
	}
	if err := os.MkdirAll(aside, 0o755); err != nil {
		return "", err
	}
	for i := range t.files {
		sub := filepath.Join(aside, fmt.Sprint(i/10_000), fmt.Sprint(i/100%100))
		if i%100 == 0 {
			if err := os.MkdirAll(sub, 0o755); err != nil {
				return "", err
			}
		}
		if err := os.WriteFile(filepath.Join(sub, fmt.Sprint(i%100)), fmt.Appendf(nil, "file %d\n", i), 0o644); err != nil {
			return "", err
		}
	}
	if err := shell(aside, t.script); err != nil {
		return "", err
	}
	return dir, os.Rename(aside, dir)
}
