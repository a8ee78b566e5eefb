package mtime

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxMakefile is the size of the largest makefile that is read.
const maxMakefile = 1 << 20

var makefileNames = []string{"GNUmakefile", "makefile", "Makefile"}

// A makefile is the targets that can be read off a makefile without running make: those of rules
// with a recipe, named literally, by a plain variable or by a pattern.
type makefile struct {
	targets map[string]bool
	// patterns have a % in their target.
	patterns []patternRule
}

type patternRule struct{ prefix, suffix, prerequisite string }

// isMakeTarget reports whether a makefile above p, in the workspace, makes p.
func (r *Roles) isMakeTarget(p tree.Path) bool {
	for dir := p; dir.Below(r.workspace); {
		dir = dir.Dir()
		m, name := r.makefileIn(dir), p.Rel(dir)
		if m.targets[name] || slices.ContainsFunc(m.patterns, func(rule patternRule) bool { return rule.makes(r, dir, name) }) {
			return true
		}
	}
	return false
}

// makes reports whether the rule applies to name, which it does if its first prerequisite exists.
func (rule patternRule) makes(r *Roles, dir tree.Path, name string) bool {
	stem, hasPrefix := strings.CutPrefix(name, rule.prefix)
	stem, hasSuffix := strings.CutSuffix(stem, rule.suffix)
	return hasPrefix && hasSuffix && r.exists(dir.Join(strings.Replace(rule.prerequisite, "%", stem, 1)))
}

func (r *Roles) makefileIn(dir tree.Path) *makefile {
	if m := r.makefiles[dir]; m != nil {
		return m
	}
	m := &makefile{}
	for _, name := range makefileNames {
		if n, _ := r.files.Stat(dir.Join(name)); n.Kind == tree.File && n.Size <= maxMakefile {
			data, _ := n.Bytes() // a makefile that cannot be read names no targets
			m = parseMakefile(string(data))
			break
		}
	}
	r.makefiles[dir] = m
	return m
}

func parseMakefile(text string) *makefile {
	m := &makefile{targets: map[string]bool{}}
	variables := map[string]string{}
	var targets, prerequisites, phony []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if strings.HasPrefix(line, "\t") {
			m.add(targets, prerequisites)
			targets = nil
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		line, _, hasRecipe := strings.Cut(line, ";")
		if name, value, assigns := strings.Cut(line, "="); assigns {
			variables[strings.Trim(name, " \t:?")] = strings.TrimSpace(value)
			targets = nil
		} else if left, right, isRule := strings.Cut(line, ":"); isRule {
			targets, prerequisites = expand(left, variables), expand(right, variables)
			if slices.Contains(targets, ".PHONY") {
				phony = append(phony, prerequisites...)
			} else if hasRecipe {
				m.add(targets, prerequisites)
			}
		}
	}
	for _, name := range phony {
		delete(m.targets, name)
	}
	return m
}

func (m *makefile) add(targets, prerequisites []string) {
	for _, target := range targets {
		prefix, suffix, isPattern := strings.Cut(strings.TrimPrefix(target, "./"), "%")
		if !isPattern {
			m.targets[prefix] = true
			continue
		}
		// The prerequisite becomes a path, so it must not lead out of the makefile's directory.
		if len(prerequisites) > 0 && strings.Contains(prerequisites[0], "%") && filepath.IsLocal(prerequisites[0]) {
			m.patterns = append(m.patterns, patternRule{prefix, suffix, filepath.Clean(prerequisites[0])})
		}
	}
}

// toBraces spells make's $(NAME) as os.Expand takes it.
var toBraces = strings.NewReplacer("(", "{", ")", "}")

// expand returns the words of text, with variables replaced to a depth of two. A makefile is
// untrusted, so long values are left out.
func expand(text string, variables map[string]string) []string {
	const maxExpanded = 4096
	text = toBraces.Replace(text)
	for range 2 {
		budget := maxExpanded
		text = os.Expand(text, func(name string) string {
			if budget -= len(variables[name]); budget < 0 || variables[name] == "" {
				return "?"
			}
			return toBraces.Replace(variables[name])
		})
	}
	return strings.Fields(text)
}
