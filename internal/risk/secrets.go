package risk

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/secret"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// These bound the search for secrets to look for, so that its cost does not follow the size of a hidden directory.
const (
	maxSourceSize  = 64 << 10
	maxSourceBytes = 512 << 10
	maxSources     = 500
	maxSourceDepth = 3
)

// IsInstalled reports whether a path is part of an installed package.
func IsInstalled(p tree.Path) bool {
	return strings.Contains(string(p), "/node_modules/") || strings.Contains(string(p), "/site-packages/")
}

// Secrets collects the values that should not turn up in a change, and then looks for them. It keeps only prints.
type Secrets struct {
	workspace, home tree.Path
	prints          []secret.Print
	// origins has the file that each print's value is from, or "".
	origins []tree.Path
	known   map[string]bool
	// finder is made by Seal.
	finder *secret.Finder
}

// NewSecrets returns a collection that starts with the given prints.
func NewSecrets(workspace, home tree.Path, prints []secret.Print) *Secrets {
	return &Secrets{workspace: workspace, home: home, prints: slices.Clone(prints), origins: make([]tree.Path, len(prints)), known: map[string]bool{}}
}

// add takes in the secrets of a file, apart from those that public holds too.
func (s *Secrets) add(path tree.Path, data, public string) {
	file := string(path)
	if path.Below(s.workspace) {
		file = path.Rel(s.workspace)
	} else if s.home != "" && path.Below(s.home) {
		file = "~/" + path.Rel(s.home)
	}
	for _, v := range secret.Values(data) {
		if s.known[v.Text] || strings.Contains(public, v.Text) {
			continue
		}
		label := "a value from " + text.Quote(file)
		if v.Name != "" {
			label = v.Name + " from " + text.Quote(file)
		}
		s.known[v.Text] = true
		s.prints, s.origins = append(s.prints, secret.NewPrint(label, v.Text, [16]byte{})), append(s.origins, path)
	}
}

// AddHidden takes in the secrets in real files and directories. The files nearest to those paths come first.
func (s *Secrets) AddHidden(paths []string) {
	if len(paths) == 0 {
		return
	}
	settings := agent.SettingsFiles(agent.Places{Home: string(s.home), Workspace: string(s.workspace)})
	looked, room := 0, int64(maxSourceBytes)
	for range maxSourceDepth + 1 {
		var below []string
		for _, path := range paths[:min(len(paths), maxSources-looked)] {
			looked++
			switch info, err := os.Lstat(path); {
			case err != nil || tree.Path(path) == s.home || holdsNoSecrets(filepath.Base(path)):
			case info.IsDir():
				below = append(below, someEntries(path, maxSources-len(below))...)
			case info.Size() <= min(room, maxSourceSize):
				data, _ := agent.ReadSmall(path)
				public := ""
				if i := slices.IndexFunc(settings, func(f agent.SettingsFile) bool { return f.Path == path }); i >= 0 {
					public = secret.Redact(data, settings[i].Format, func(_, _ string) bool { return false })
				}
				s.add(tree.Path(path), data, public)
				room -= info.Size()
			}
		}
		paths = below
	}
}

// holdsNoSecrets reports whether a file is known for long words that are public, such as the names of commits.
func holdsNoSecrets(name string) bool {
	patterns := []string{"*.pub", "known_hosts*", "authorized_keys*", "*_history", ".git", "*.log"}
	return slices.ContainsFunc(patterns, func(p string) bool { return agent.Match(p, name) })
}

// someEntries returns the paths of up to limit entries of a directory.
func someEntries(dir string, limit int) (paths []string) {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(max(limit, 1)) // What cannot be listed is not searched.
	for _, name := range slices.Sorted(slices.Values(names)) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// AddEnvFiles takes in the secrets in the workspace's .env files, as each of versions has them. It looks at the top
// of the workspace, one level down, and in the directories above the changed paths.
func (s *Secrets) AddEnvFiles(changed []tree.Path, versions ...tree.Reader) {
	files, dirs := map[tree.Path]bool{}, map[tree.Path]bool{s.workspace: true}
	for _, p := range changed {
		if secret.IsEnvFile(p.Base()) {
			files[p] = true
		}
		for dir := p.Dir(); dir.Below(s.workspace) && !dirs[dir]; dir = dir.Dir() {
			dirs[dir] = true
		}
	}
	top, _ := os.ReadDir(string(s.workspace)) // The review says so if the workspace cannot be read.
	for _, e := range top {
		if !e.IsDir() {
			files[s.workspace.Join(e.Name())] = true
		} else if len(dirs) < maxSources {
			dirs[s.workspace.Join(e.Name())] = true
		}
	}
	for dir := range dirs {
		files[dir.Join(".env")], files[dir.Join(".env.local")] = true, true
	}
	maps.DeleteFunc(files, func(p tree.Path, _ bool) bool { return !secret.IsEnvFile(p.Base()) })
	paths := slices.Sorted(maps.Keys(files))
	contents := make([][]string, len(paths))
	_ = tree.Spread(context.Background(), len(paths), func(from, to int) error { // Nothing here fails.
		for i := from; i < to; i++ {
			for _, version := range versions {
				if data := readSource(version, paths[i]); data != "" {
					contents[i] = append(contents[i], data)
				}
			}
		}
		return nil
	})
	for i, p := range paths {
		for _, data := range contents[i] {
			s.add(p, data, examplesIn(p.Dir()))
		}
	}
}

// examplesIn returns the real patterns for a .env in a directory. A value that they have too is a placeholder.
// The session's own do not count, because copying .env to .env.example is the usual way to leak it.
func examplesIn(dir tree.Path) (all string) {
	for _, name := range []string{".env.example", ".env.sample", ".env.template", ".env.dist", ".env.defaults"} {
		all += readSource(tree.Live(), dir.Join(name))
	}
	return all
}

// readSource returns a small file's content, or "". A real symlink is followed, as worktrees often share a .env.
func readSource(version tree.Reader, p tree.Path) string {
	n, err := disk.StatRare(version, p)
	if n.Kind == tree.Symlink {
		n, err = tree.Live().Stat(tree.Path(agent.Resolve(string(p))))
	}
	if err != nil || n.Kind != tree.File || n.Size > maxSourceSize {
		return ""
	}
	data, _ := n.Bytes()
	return string(data)
}

// Seal ends the collecting, and reports whether there is anything to look for. Only then may the other methods be
// called, from any goroutine.
func (s *Secrets) Seal() bool {
	if s.known = nil; len(s.prints) > 0 {
		s.finder = secret.NewFinder(s.prints)
	}
	return s.finder != nil
}

// Added returns a reason for care if the version after has a secret more often than the one before, or "". The
// secrets from the file at own do not count; it may be "". Content that cannot be read, because a running command
// has replaced it, is searched in the next review.
func (s *Secrets) Added(before, after tree.Node, own tree.Path) string {
	const mostNamed = 3
	now := s.count(after)
	if len(now) == 0 {
		return ""
	}
	earlier := s.count(before)
	var labels []string
	for _, i := range slices.Sorted(maps.Keys(now)) {
		isOwn := own != "" && s.origins[i] == own
		if label := s.prints[i].Label; now[i] > earlier[i] && !isOwn && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	if len(labels) == 0 {
		return ""
	} else if len(labels) > mostNamed {
		labels = append(labels[:mostNamed], "and "+text.Count(len(labels)-mostNamed, "other"))
	}
	return "holds a secret: " + strings.Join(labels, ", ")
}

// IsOrigin reports whether some of the secrets are from the file at p.
func (s *Secrets) IsOrigin(p tree.Path) bool { return slices.Contains(s.origins, p) }

func (s *Secrets) count(n tree.Node) map[int]int {
	if n.Kind == tree.Symlink {
		n = n.WithBytes([]byte(n.Target))
	}
	if n.Kind != tree.File || n.Size < secret.MinLength || n.Size >= Large {
		return nil
	}
	content, err := n.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	counts, _ := s.finder.Count(content, n.Size)
	return counts
}
