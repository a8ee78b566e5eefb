package gitrepo

import (
	"slices"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// maxIgnoreFile is the size past which git, too, passes over an ignore file.
const maxIgnoreFile = 100 << 20

// An Ignore knows which paths of a work tree git ignores. It is safe for concurrent use.
type Ignore struct {
	head     tree.Reader
	worktree tree.Path
	global   []ignoreRule
	mu       sync.Mutex
	dirs     map[tree.Path]*ignoreDir
}

type ignoreRule struct {
	Matcher
	dir     tree.Path
	negated bool
}

type ignoreDir struct {
	top   tree.Path    // the topmost ignored directory at or above this one, or ""
	rules []ignoreRule // those in force inside it; the last match wins
}

// Ignored returns an Ignore that reads the .gitignore files and info/exclude as they are needed. As in
// git, a file that cannot be read ignores nothing. The Ignore does not know which files are tracked.
func Ignored(head tree.Reader, worktree tree.Path) *Ignore {
	return &Ignore{head: head, worktree: worktree, dirs: map[tree.Path]*ignoreDir{}}
}

// addUserRules adds the rules of the user's global ignore file. Call it before any other method.
func (ig *Ignore) addUserRules(config userConfig) {
	ig.global = parseRules(string(config.file("core.excludesfile", "ignore")), ig.worktree)
}

// Top returns the topmost ignored path among p and the directories above it.
func (ig *Ignore) Top(p tree.Path, isDir bool) (tree.Path, bool) {
	if !p.Below(ig.worktree) {
		return "", false
	}
	ig.mu.Lock()
	parent := ig.dir(p.Dir())
	ig.mu.Unlock()
	top := parent.ignores(p, isDir)
	return top, top != ""
}

func (d *ignoreDir) ignores(child tree.Path, isDir bool) tree.Path {
	if d.top != "" {
		return d.top
	}
	for _, r := range slices.Backward(d.rules) {
		if r.matchOne(child.Rel(r.dir), isDir) {
			if r.negated {
				break
			}
			return child
		}
	}
	return ""
}

func (ig *Ignore) dir(p tree.Path) *ignoreDir {
	if d, ok := ig.dirs[p]; ok {
		return d
	}
	d := &ignoreDir{}
	if p == ig.worktree {
		common := p.Join(".git")
		if dirs := gitDirsOf(p); dirs != nil {
			common = commonDir(dirs)
		}
		d.rules = slices.Concat(ig.global, ig.load(common.Join("info/exclude"), p))
	} else {
		parent := ig.dir(p.Dir())
		d.top, d.rules = parent.ignores(p, true), parent.rules
	}
	// Nothing in a git directory is ignored, whatever its name.
	if p.Base() == ".git" {
		d.rules = nil
	} else if d.top == "" {
		d.rules = append(slices.Clip(d.rules), ig.load(p.Join(".gitignore"), p)...)
	}
	ig.dirs[p] = d
	return d
}

func (ig *Ignore) load(file, dir tree.Path) []ignoreRule {
	return parseRules(readRulesFile(ig.head, file), dir)
}

// readRulesFile returns the text of a file of ignore rules or attributes, or "" if it cannot be read.
func readRulesFile(files tree.Reader, file tree.Path) string {
	return strings.TrimPrefix(string(readSmallFile(files, file, maxIgnoreFile)), "\ufeff")
}

func parseRules(content string, dir tree.Path) []ignoreRule {
	var rules []ignoreRule
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		glob, negated := strings.CutPrefix(line, "!")
		if line == "" || line[0] == '#' || strings.HasPrefix(glob, "./") {
			continue
		}
		if m, err := Pattern(glob); err == nil {
			rules = append(rules, ignoreRule{m, dir, negated})
		}
	}
	return rules
}
