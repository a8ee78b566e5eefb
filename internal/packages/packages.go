// Package packages sums up a change to a manifest or a lockfile as packages added, removed and upgraded.
// It works on bytes alone, and trusts none of them.
package packages

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"
)

// A Kind is what happened to a package.
type Kind string

// The kinds, in the order in which they are listed.
const (
	// Replaced means that the package comes from elsewhere or has another checksum, under the same version.
	Replaced   Kind = "replaced"
	Added      Kind = "added"
	Removed    Kind = "removed"
	Upgraded   Kind = "upgraded"
	Downgraded Kind = "downgraded"
	// Changed means that the two versions have no order, as when one is a URL.
	Changed Kind = "changed"
)

func kinds() []Kind { return []Kind{Replaced, Added, Removed, Upgraded, Downgraded, Changed} }

// A Change is what happened to one package.
type Change struct {
	Kind Kind
	Name string
	// From and To are versions, or ranges of them in a manifest. Either may be empty.
	From, To string
	// NewInstallScript means that installing the package now runs a script of its own, and did not before.
	NewInstallScript bool
}

// String describes the change, as in "upgraded left-pad 1.0.0 → 1.3.0".
func (c Change) String() string {
	versions := c.From + " → " + c.To
	switch c.Kind {
	case Added:
		versions = c.To
	case Removed:
		versions = c.From
	case Replaced:
		versions = c.To + ": the same version, with another source or checksum"
	}
	if c.NewInstallScript {
		versions += " (runs an install script)"
	}
	return strings.TrimSpace(string(c.Kind) + " " + c.Name + " " + versions)
}

// Changes are sorted by kind, and then by name.
type Changes []Change

// Counts returns text such as "3 packages added, 1 upgraded", or "" if there are no changes.
func (all Changes) Counts() string {
	counts := map[Kind]int{}
	for _, c := range all {
		counts[c.Kind]++
	}
	var parts []string
	for _, kind := range kinds() {
		noun := " "
		switch {
		case counts[kind] == 0:
			continue
		case len(parts) == 0 && counts[kind] == 1:
			noun = " package "
		case len(parts) == 0:
			noun = " packages "
		}
		parts = append(parts, strconv.Itoa(counts[kind])+noun+string(kind))
	}
	return strings.Join(parts, ", ")
}

// A release is one version of a package, as a file lists it.
type release struct {
	// source is where it comes from, and checksum what it must hash to. Either is empty if the file does not say.
	source, checksum string
	hasInstallScript bool
}

// An inventory has the releases that a file lists, by name and then by version.
type inventory map[string]map[string]release

func (inv inventory) add(name, version string, r release) {
	if inv[name] == nil {
		inv[name] = map[string]release{}
	}
	inv[name][version] = r
}

// A reader adds what a file lists to an inventory.
type reader func(data []byte, into inventory) error

func readerFor(file string) reader {
	switch path.Base(file) {
	case "package.json":
		return readPackageJSON
	case "package-lock.json", "npm-shrinkwrap.json":
		return readPackageLock
	case "yarn.lock":
		return readYarnLock
	case "pnpm-lock.yaml":
		return readPnpmLock
	case "go.mod":
		return readGoMod
	case "go.sum", "go.work.sum":
		return readGoSum
	case "Cargo.toml":
		return readCargoManifest
	case "Cargo.lock", "poetry.lock", "uv.lock":
		return readTOMLLock
	}
	return nil
}

// Lists reports whether a file of this name lists packages in a format that Compare reads.
func Lists(file string) bool { return readerFor(file) != nil }

// Compare returns the changes between two versions of a file. An absent version is empty. There are no changes
// if either version is malformed, which leaves the diff to speak for itself.
func Compare(file string, before, after []byte) (changes Changes) {
	read := readerFor(file)
	if read == nil {
		return nil
	}
	var sides [2]inventory
	for i, data := range [][]byte{before, after} {
		if sides[i] = (inventory{}); len(data) > 0 && read(withoutBOM(data), sides[i]) != nil {
			return nil
		}
	}
	names := slices.Concat(slices.Collect(maps.Keys(sides[0])), slices.Collect(maps.Keys(sides[1])))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		changes = append(changes, compareReleases(name, sides[0][name], sides[1][name])...)
	}
	order := kinds()
	slices.SortStableFunc(changes, func(a, b Change) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return changes
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// compareReleases pairs the versions of a package that are gone with those that have come, the highest first.
func compareReleases(name string, before, after map[string]release) (changes []Change) {
	hadScript := slices.ContainsFunc(slices.Collect(maps.Values(before)), func(r release) bool { return r.hasInstallScript })
	note := func(kind Kind, from, to string) {
		changes = append(changes, Change{kind, name, from, to, kind != Removed && after[to].hasInstallScript && !hadScript})
	}
	for _, version := range highestFirst(after, nil) {
		if was, kept := before[version]; kept && was.differsFrom(after[version]) {
			note(Replaced, version, version)
		}
	}
	gone, come := highestFirst(before, after), highestFirst(after, before)
	for ; len(gone) > 0 && len(come) > 0; gone, come = gone[1:], come[1:] {
		note(kindOfStep(gone[0], come[0]), gone[0], come[0])
	}
	for _, version := range come {
		note(Added, "", version)
	}
	for _, version := range gone {
		note(Removed, version, "")
	}
	return changes
}

func (r release) differsFrom(later release) bool {
	differs := func(a, b string) bool { return a != "" && b != "" && a != b }
	gainedScript := later.hasInstallScript && !r.hasInstallScript
	return differs(r.source, later.source) || differs(r.checksum, later.checksum) || gainedScript
}

// highestFirst returns the versions of releases, apart from those that except has too.
func highestFirst(releases, except map[string]release) (versions []string) {
	for _, version := range slices.Sorted(maps.Keys(releases)) {
		if _, excepted := except[version]; !excepted {
			versions = append(versions, version)
		}
	}
	slices.SortStableFunc(versions, func(a, b string) int { return semver.Compare(lowestIn(b), lowestIn(a)) })
	return versions
}

// lowestIn returns the version at which a range such as ^1.2 starts, as package semver writes it.
func lowestIn(versions string) string { return "v" + strings.TrimLeft(versions, "v^~>= ") }

func kindOfStep(from, to string) Kind {
	switch order := semver.Compare(lowestIn(from), lowestIn(to)); {
	case !semver.IsValid(lowestIn(from)) || !semver.IsValid(lowestIn(to)) || order == 0:
		return Changed
	case order < 0:
		return Upgraded
	}
	return Downgraded
}
