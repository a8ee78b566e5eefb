package policy

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/activity"
	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// minPathsToMerge is how many wanted paths a directory must hold for it to be revealed in their place.
const minPathsToMerge = 8

// A Usage is what a traced session needed.
type Usage struct {
	Home, Workspace string
	activity.Record
	// Written lists the paths that the session made, changed or removed, and the directories in which it
	// wrote but left nothing.
	Written []tree.Path
}

// Suggest returns a project's configuration that allows what a session with policy p used, and
// little else.
func (p Policy) Suggest(u Usage) string {
	var b strings.Builder
	b.WriteString("# Save this as " + ProjectFile + ", read it, then run `wouldbe policy trust`.\n")
	if u.Incomplete {
		b.WriteString("# The record of activity is incomplete, so something may be missing.\n")
	}
	if r, ok := p.rule(KeyAgent); ok && r.Source != commandSource {
		b.WriteString("agent = " + quote(r.Value) + "\n")
	}
	list := func(key Key, values []string) {
		if key.IsPath() {
			values = u.portable(values)
		}
		if len(values) > 0 {
			b.WriteString(formatList(string(key), values))
		}
	}
	for _, key := range []Key{KeyCapture, KeyPass, KeyHide, KeyHideEnv} {
		list(key, p.valuesWithoutPreset(key))
	}
	reveal, blocker := u.needs(p)
	if blocker == "" {
		b.WriteString("hide-home = true\n")
	} else {
		fmt.Fprintf(&b, "# hide-home is left out: the run needs %s, which takes all of home.\n", quote(blocker))
	}
	list(KeyReveal, reveal)
	b.WriteString("hide-secrets = true\n")
	if !p.HideSecrets {
		b.WriteString("# Variables are not traced. If the run needs a token, name it in reveal-env.\n")
	}
	list(KeyRevealEnv, p.valuesWithoutPreset(KeyRevealEnv))

	var hosts []string
	for _, h := range u.Hosts {
		if h.Reached > 0 {
			hosts = append(hosts, h.Name)
		}
	}
	switch {
	case p.Net == Open:
		b.WriteString("# The network was open, so hosts were not recorded. Run with --allow '*' to list them.\n")
	case len(hosts) == 0 && p.Agent == "":
		b.WriteString("net = \"off\"\n")
	default:
		b.WriteString("net = \"allow\"\n")
		list(KeyAllow, hosts)
	}
	list(KeyPublish, p.Publish)
	return b.String()
}

// valuesWithoutPreset returns the values of a key, apart from the preset's.
func (p Policy) valuesWithoutPreset(key Key) (values []string) {
	for _, r := range p.Rules {
		if r.Key == key && !r.fromPreset() {
			values = append(values, r.Value)
		}
	}
	return values
}

// portable writes paths so that they hold for another user and another checkout.
func (u Usage) portable(paths []string) []string {
	out := make([]string, len(paths))
	for i, s := range paths {
		switch path := tree.Path(s); {
		case path.In(tree.Path(u.Workspace)):
			out[i] = "./" + path.Rel(tree.Path(u.Workspace))
		case u.Home != "" && path.In(tree.Path(u.Home)):
			out[i] = "~/" + path.Rel(tree.Path(u.Home))
		default:
			out[i] = s
		}
	}
	return out
}

// needs returns what to reveal, and a path that rules out hiding home, if there is one.
func (u Usage) needs(p Policy) (reveal []string, blocker string) {
	home := tree.Path(u.Home)
	if u.Home == "" || home.In(tree.Path(u.Workspace)) {
		blocker = u.Workspace
	}
	given := append(resolveAll(slices.Concat(p.Pass, p.Capture)), u.Workspace)
	for _, r := range p.Rules {
		if r.Key == KeyReveal && r.fromPreset() {
			given = append(given, agent.Resolve(r.Value))
		}
	}
	// The traced run did without the paths that were hidden from it, so it does not need them.
	hidden := append(resolveAll(p.Hide), p.Secrets(u.Home, u.Workspace)...)
	secrets := Policy{HideSecrets: true, Logins: p.Logins}.Secrets(u.Home, u.Workspace)
	inHome := func(s string) bool { return tree.Path(s).Below(home) && !within(tree.Path(s), given) }
	wanted := map[tree.Path]bool{}
	var exact []string // These are revealed by name, since revealing a directory does not uncover the secrets in it.
	for _, path := range slices.Concat(u.Programs, u.Files) {
		real := agent.Resolve(path)
		if _, err := os.Stat(real); err != nil || p.hides(tree.Path(real), hidden) {
			continue
		}
		switch through := links(path); {
		case within(tree.Path(real), secrets) || slices.ContainsFunc(through, inHome):
			exact = append(exact, path)
		case inHome(real):
			wanted[tree.Path(real)] = true
		}
	}
	for _, path := range u.Written {
		if !inHome(string(path)) || p.State.Owns(path) || p.State.LeadsToPrivate(path) {
			continue
		}
		// Saving a file usually means making another beside it, so the whole directory is needed.
		dir := path
		for info, err := os.Lstat(string(dir)); (err != nil || !info.IsDir()) && dir.Below(home); info, err = os.Lstat(string(dir)) {
			dir = dir.Dir()
		}
		if wanted[dir] = true; dir == home {
			blocker = u.portable([]string{string(path)})[0]
		}
	}
	if blocker != "" {
		return slices.DeleteFunc(exact, func(path string) bool { return !within(tree.Path(agent.Resolve(path)), secrets) }), blocker
	}
	for _, path := range mergePaths(wanted, home) {
		reveal = append(reveal, string(path))
	}
	exact = slices.DeleteFunc(exact, func(path string) bool {
		uncovered := func(s string) bool { return inHome(s) && !within(tree.Path(s), reveal) }
		real := agent.Resolve(path)
		isSecret := within(tree.Path(real), secrets)
		needsOwnRule := isSecret || uncovered(real) || slices.ContainsFunc(links(path), uncovered)
		return !needsOwnRule
	})
	reveal = append(reveal, exact...)
	slices.Sort(reveal)
	return slices.Compact(reveal), ""
}

// mergePaths replaces the paths in a directory by that directory if there are many of them, and drops
// each path that lies in another.
func mergePaths(wanted map[tree.Path]bool, home tree.Path) (paths []tree.Path) {
	// These directories hold the files of many programs, so paths are never merged into them.
	general := []tree.Path{home}
	for _, dir := range []string{".cache", ".config", ".local", ".local/share", ".local/state"} {
		general = append(general, home.Join(dir))
	}
	// Count deepest first, so that each directory knows how many paths it holds after the merges below it.
	entries := map[tree.Path]int{}
	for path := range wanted {
		for dir := path; dir.Below(home); dir = dir.Dir() {
			entries[dir] = 0
		}
	}
	ordered := slices.SortedFunc(maps.Keys(entries), tree.Path.Compare)
	for _, path := range slices.Backward(ordered) {
		merges := entries[path] >= minPathsToMerge && !slices.Contains(general, path)
		if wanted[path] = wanted[path] || merges; wanted[path] {
			entries[path] = 1
		}
		entries[path.Dir()] += entries[path]
	}
	for _, path := range ordered {
		if wanted[path] && (len(paths) == 0 || !path.In(paths[len(paths)-1])) {
			paths = append(paths, path)
		}
	}
	return paths
}
