package gitrepo

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// GeneratedRules knows which files the attributes of a real work tree call generated.
type GeneratedRules struct {
	worktree tree.Path
	// byDir has the rules in force inside each directory that has been asked about. The last match wins.
	byDir map[tree.Path][]generatedRule
	// overrides are those of info/attributes, which win over all others.
	overrides []generatedRule
}

type generatedRule struct {
	Matcher
	dir       tree.Path
	generated bool
}

// ReadGeneratedRules returns rules that read each .gitattributes when it is first needed.
func ReadGeneratedRules(worktree tree.Path) *GeneratedRules {
	r := &GeneratedRules{worktree: worktree, byDir: map[tree.Path][]generatedRule{}}
	if dirs := gitDirsOf(worktree); dirs != nil {
		r.overrides = readGeneratedRules(commonDir(dirs).Join("info/attributes"), worktree)
	}
	return r
}

// IsGenerated returns whether the file at p is generated. known is false if no attribute says either way.
func (r *GeneratedRules) IsGenerated(p tree.Path) (generated, known bool) {
	if !p.Below(r.worktree) {
		return false, false
	}
	for _, rules := range [][]generatedRule{r.overrides, r.inForce(p.Dir())} {
		for _, rule := range slices.Backward(rules) {
			if rule.matchOne(p.Rel(rule.dir), false) {
				return rule.generated, true
			}
		}
	}
	return false, false
}

func (r *GeneratedRules) inForce(dir tree.Path) []generatedRule {
	rules, known := r.byDir[dir]
	if known {
		return rules
	}
	if dir != r.worktree {
		rules = slices.Clip(r.inForce(dir.Dir()))
	}
	r.byDir[dir] = append(rules, readGeneratedRules(dir.Join(".gitattributes"), dir)...)
	return r.byDir[dir]
}

func readGeneratedRules(file, dir tree.Path) (rules []generatedRule) {
	for line := range strings.Lines(readRulesFile(tree.Live(), file)) {
		glob, attributes := splitAttributesLine(strings.TrimSpace(line))
		if glob == "" || glob[0] == '#' || glob[0] == '!' {
			continue
		}
		m, err := Pattern(glob)
		for _, attribute := range attributes {
			if generated, concerned := saysGenerated(attribute); concerned && err == nil {
				rules = append(rules, generatedRule{m, dir, generated})
			}
		}
	}
	return rules
}

func splitAttributesLine(line string) (glob string, attributes []string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		glob, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
		return glob, strings.Fields(line[len(quoted):])
	}
	if fields := strings.Fields(line); len(fields) > 0 {
		return fields[0], fields[1:]
	}
	return "", nil
}

// saysGenerated interprets the attributes by which GitHub and GitLab fold a file.
func saysGenerated(attribute string) (generated, concerned bool) {
	name, value, _ := strings.Cut(strings.TrimPrefix(attribute, "-"), "=")
	return attribute[0] != '-' && value != "false", name == "linguist-generated" || name == "gitlab-generated"
}
