package packages

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// A jsonObject keeps the case of its keys. A struct would also take "Scripts" for "scripts", which npm does not.
type jsonObject map[string]json.RawMessage

// member returns the object at a key, or nil.
func (o jsonObject) member(key string) (member jsonObject) {
	_ = json.Unmarshal(o[key], &member) // Any other value has no members.
	return member
}

// text returns the string at a key, or "".
func (o jsonObject) text(key string) (text string) {
	_ = json.Unmarshal(o[key], &text) // Any other value has no text.
	return text
}

func readPackageJSON(data []byte, into inventory) error {
	var manifest jsonObject
	err := json.Unmarshal(data, &manifest)
	for _, table := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"} {
		wanted := manifest.member(table)
		for name := range wanted {
			into.add(name, wanted.text(name), release{})
		}
	}
	return err
}

// A lockEntry is package-lock.json, or any object in it. It is decoded whole, in one pass, since the file may be huge
// and deeply nested.
type lockEntry map[string]any

func (e lockEntry) member(key string) lockEntry {
	member, _ := e[key].(map[string]any)
	return member
}

func (e lockEntry) text(key string) string {
	text, _ := e[key].(string)
	return text
}

func (e lockEntry) addTo(inv inventory, name string) {
	// One version can be installed in several places, and another source in any of them counts.
	earlier := inv[name][e.text("version")]
	inv.add(name, e.text("version"), release{
		source: withWord(earlier.source, e.text("resolved")), checksum: withWord(earlier.checksum, e.text("integrity")),
		hasInstallScript: earlier.hasInstallScript || e["hasInstallScript"] == true,
	})
}

// withWord adds a word to a sorted set of words.
func withWord(words, word string) string {
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(words+" "+word))), " ")
}

func readPackageLock(data []byte, into inventory) error {
	var lock lockEntry
	if err := json.Unmarshal(data, &lock); err != nil {
		return err
	}
	places := lock.member("packages")
	if places == nil {
		addNested(lock, into)
	}
	const installed = "node_modules/"
	for place := range places {
		entry := places.member(place)
		if i := strings.LastIndex(place, installed); i >= 0 && entry["link"] != true {
			entry.addTo(into, cmp.Or(entry.text("name"), place[i+len(installed):]))
		}
	}
	return nil
}

// addNested reads the first version of the file, in which an entry holds those that are installed below it.
func addNested(parent lockEntry, into inventory) {
	nested := parent.member("dependencies")
	for name := range nested {
		nested.member(name).addTo(into, name)
		addNested(nested.member(name), into)
	}
}

// splitAtVersion splits NAME@VERSION, where the name may begin with @ too.
func splitAtVersion(spec string) (name, version string) {
	if i := strings.Index(spec[min(1, len(spec)):], "@"); i >= 0 {
		return spec[:i+1], spec[i+2:]
	}
	return spec, ""
}

// readYarnLock reads both Yarn's first format and its later one, which is YAML of the same shape.
func readYarnLock(data []byte, into inventory) error {
	var name, version string
	for line := range strings.Lines(string(data)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		key, value = strings.Trim(key, `":,`), strings.Trim(value, `"`)
		isField := strings.HasPrefix(line, "  ") && !strings.HasPrefix(line, "   ")
		r := into[name][version]
		switch {
		case key == "" || key[0] == '#':
			continue
		case line[0] != ' ':
			name, _ = splitAtVersion(key)
			version = ""
		case !isField || name == "__metadata":
		case key == "version":
			version, r = value, release{}
		case key == "resolved" || key == "resolution":
			r.source = value
		case key == "integrity" || key == "checksum":
			r.checksum = value
		}
		if version != "" {
			into.add(name, version, r)
		}
	}
	return nil
}

// readPnpmLock reads the table of packages, in the formats from pnpm 8 on.
func readPnpmLock(data []byte, into inventory) error {
	var table, name, version string
	for line := range strings.Lines(string(data)) {
		content := strings.TrimSpace(line)
		switch indent := len(line) - len(strings.TrimLeft(line, " ")); {
		case content == "":
		case indent == 0:
			table = content
		case table != "packages:":
		case indent == 2:
			spec, _, _ := strings.Cut(strings.Trim(content, `/'":`), "(")
			name, version = splitAtVersion(spec)
			into.add(name, version, release{})
		case strings.HasPrefix(content, "resolution:"):
			into.add(name, version, release{source: content})
		}
	}
	return nil
}

// installScripts are those that npm or Composer runs by itself during an install.
const installScripts = `preinstall install postinstall prepublish preprepare prepare postprepare dependencies
pre-install-cmd post-install-cmd pre-update-cmd post-update-cmd pre-autoload-dump post-autoload-dump`

// NewInstallScripts names the scripts that a change to a package.json or composer.json adds or alters, and that
// an install runs unasked.
func NewInstallScripts(before, after []byte) (names []string) {
	was, is := manifestOf(before).member("scripts"), manifestOf(after).member("scripts")
	for name := range strings.FieldsSeq(installScripts) {
		compact := func(value json.RawMessage) string { return strings.Join(strings.Fields(string(value)), " ") }
		if script, has := is[name]; has && compact(script) != compact(was[name]) {
			names = append(names, name)
		}
	}
	return names
}

// VersionOf returns the version that a package.json gives its own package, or "".
func VersionOf(manifest []byte) string { return manifestOf(manifest).text("version") }

// manifestOf returns nil for a malformed manifest, which no package manager acts on either.
func manifestOf(data []byte) (manifest jsonObject) {
	_ = json.Unmarshal(withoutBOM(data), &manifest)
	return manifest
}
