package change

import (
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// isGitConfig reports whether a file is in git's configuration format, going by its name.
func isGitConfig(p tree.Path) bool {
	switch p.Base() {
	case ".gitconfig", ".gitmodules", ".lfsconfig", "config.worktree":
		return true
	case "config":
		return strings.Contains(string(p), ".git/") || strings.HasSuffix(string(p), "/.config/git/config")
	}
	return false
}

// listKeys are the keys that git and its tools give several values. A * stands for a subsection.
var listKeys = []string{
	"remote.*.fetch", "remote.*.push", "remote.*.pushurl", "url.*.insteadof", "url.*.pushinsteadof", "include.path",
	"includeif.*.path", "safe.directory", "maintenance.repo", "http.extraheader", "http.*.extraheader",
	"submodule.active", "push.pushoption", "notes.displayref", "notes.rewriteref", "log.excludedecoration",
	"blame.ignorerevsfile", "transfer.hiderefs", "versionsort.suffix",
}

const byteOrderMark = "\xef\xbb\xbf"

// A configLine is a section's header, a key with its value, a comment or a blank line.
type configLine struct {
	id configID
	// text has the line's ending, and the further lines of a value that goes on.
	text string
	// value is what two versions of the line must agree on.
	value string
}

// A configID tells which lines of two versions of a file are the same line.
type configID struct {
	kind configKind
	// section is "name" or "name.subsection".
	section string
	// name is a key, or the text of a comment.
	name string
	// member is the value of a key that holds a list.
	member string
	// repeat counts the earlier lines that are alike in all of the above.
	repeat int
}

type configKind uint8

const (
	configComment configKind = iota
	configHeader
	configKey
)

func (id configID) key() string { return id.section + "." + id.name }

// A configFile is the lines of one version, in order.
type configFile []configLine

// parseConfig splits a file into its lines. ok is false for a file that git would refuse, and for one with a key on a header's line.
func parseConfig(data []byte) (file configFile, ok bool) {
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(string(data), byteOrderMark)))
	var section string
	for i := 0; i < len(lines); i++ {
		line := configLine{text: lines[i]}
		switch trimmed := strings.TrimSpace(line.text); {
		case isConfigComment(trimmed):
			line.id = configID{kind: configComment, section: section, name: trimmed}
		case trimmed[0] == '[':
			if section, ok = parseConfigHeader(trimmed); !ok {
				return nil, false
			}
			line.id = configID{kind: configHeader, section: section}
			// The comments just above a header are about its section.
			for j := len(file) - 1; j >= 0 && file[j].id.kind == configComment; j-- {
				file[j].id.section = section
			}
		default:
			name, value, goesOn := parseConfigKey(line.text)
			for ; goesOn && i+1 < len(lines); name, value, goesOn = parseConfigKey(line.text) {
				i++
				line.text += lines[i]
			}
			if name == "" || goesOn {
				return nil, false
			}
			line.id, line.value = configID{kind: configKey, section: section, name: name}, value
			if isListKey(section, name) {
				line.id.member = value
			}
		}
		file = append(file, line)
	}
	repeats := map[configID]int{}
	for i, line := range file {
		file[i].id.repeat = repeats[line.id]
		repeats[line.id]++
	}
	return file, true
}

func isConfigComment(trimmed string) bool {
	return trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';'
}

func isListKey(section, name string) bool {
	if group, _, ok := strings.Cut(section, "."); ok {
		section = group + ".*"
	}
	return slices.Contains(listKeys, section+"."+name)
}

func parseConfigHeader(line string) (section string, ok bool) {
	end := strings.IndexAny(line, `]"`)
	if end < 0 {
		return "", false
	}
	section = strings.ToLower(strings.TrimSpace(line[1:end]))
	if line[end] == '"' {
		subsection := []byte{'.'}
		for end++; end < len(line) && line[end] != '"'; end++ {
			if line[end] == '\\' && end+1 < len(line) {
				end++
			}
			subsection = append(subsection, line[end])
		}
		section, end = section+string(subsection), min(end+1, len(line))
	}
	rest, closed := strings.CutPrefix(line[end:], "]")
	return section, closed && isConfigComment(strings.TrimSpace(rest))
}

// parseConfigKey returns a key's name, or "" if it has none, and its value without quotes and comment.
// goesOn means that the text ends in a backslash, so that the next line belongs to it.
func parseConfigKey(text string) (name, value string, goesOn bool) {
	text = strings.TrimLeft(strings.ReplaceAll(text, "\r\n", "\n"), " \t")
	rest := strings.TrimLeft(text, "-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	name = strings.ToLower(strings.TrimSuffix(text, rest))
	if isConfigComment(strings.TrimSpace(rest)) {
		return name, "true", false
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
	if !ok {
		return "", "", false
	}
	var plain []byte
	quoted := false
	for i := 0; i < len(rest); i++ {
		switch {
		case !quoted && (rest[i] == '#' || rest[i] == ';'):
			i = len(rest)
		case strings.HasPrefix(rest[i:], "\\\n"):
			i++
			goesOn = i == len(rest)-1
		case rest[i] == '\\' && i+1 < len(rest):
			plain = append(plain, rest[i:i+2]...)
			i++
		case rest[i] == '"':
			quoted = !quoted
		default:
			plain = append(plain, rest[i])
		}
	}
	return name, strings.TrimSpace(string(plain)), goesOn
}

// A configMerge merges git configuration key by key. As text, whatever the two sides add at the end
// of the file or of a section would conflict, and one key set in two places would not.
type configMerge struct {
	base, live, head map[configID]configLine
}

// mergeConfig returns the merged file, or the key that the two sides gave different values. ok is
// false if the files are better merged as text.
func mergeConfig(t Texts) (merged []byte, clash string, ok bool) {
	base, baseOK := parseConfig(t.Base)
	live, liveOK := parseConfig(t.Live)
	head, headOK := parseConfig(t.Head)
	if !baseOK || !liveOK || !headOK {
		return nil, "", false
	}
	m := configMerge{base.byID(), live.byID(), head.byID()}
	if clash := m.clash(slices.Concat(base, live)); clash != "" {
		return nil, clash, true
	}
	// The result is in the real file's order, which would lose the session's moving of a key.
	if !slices.Equal(base.keysAlsoIn(m.head), head.keysAlsoIn(m.base)) {
		return nil, "", false
	}
	result := m.withAdditions(m.keptLines(live), head)
	if stray := result.misplacedKey(); stray != "" {
		return nil, stray, true
	}
	var out strings.Builder
	if strings.HasPrefix(string(t.Live), byteOrderMark) {
		out.WriteString(byteOrderMark)
	}
	ending := "\n"
	if strings.Contains(string(t.Live), "\r\n") {
		ending = "\r\n"
	}
	for i, line := range result {
		if i < len(result)-1 {
			line.text = withLineEnd(line.text, ending)
		}
		out.WriteString(line.text)
	}
	return []byte(out.String()), "", true
}

func (f configFile) byID() map[configID]configLine {
	lines := make(map[configID]configLine, len(f))
	for _, line := range f {
		lines[line.id] = line
	}
	return lines
}

func (f configFile) keysAlsoIn(other map[configID]configLine) (ids []configID) {
	for _, line := range f {
		if _, shared := other[line.id]; shared && line.id.kind == configKey {
			ids = append(ids, line.id)
		}
	}
	return ids
}

// clash returns the first key among lines that both sides changed, in different ways.
func (m configMerge) clash(lines configFile) string {
	for _, line := range lines {
		if line.id.kind != configKey {
			continue
		}
		// A list is compared whole only where both sides replaced one of its members.
		_, inLive := m.live[line.id]
		_, inHead := m.head[line.id]
		if line.id.member != "" && (inLive || inHead) {
			continue
		}
		base, live, head := configValues(m.base, line.id), configValues(m.live, line.id), configValues(m.head, line.id)
		if !slices.Equal(live, base) && !slices.Equal(head, base) && !slices.Equal(live, head) {
			return line.id.key()
		}
	}
	return ""
}

// configValues returns every value of a key: in order or, for a list, sorted.
func configValues(lines map[configID]configLine, key configID) (values []string) {
	if key.member == "" {
		for key.repeat = 0; lines[key].text != ""; key.repeat++ {
			values = append(values, lines[key].value)
		}
		return values
	}
	for id, line := range lines {
		if id.kind == configKey && id.key() == key.key() {
			values = append(values, line.value)
		}
	}
	slices.Sort(values)
	return values
}

// keptLines returns the real file's lines, with the session's changes and deletions.
func (m configMerge) keptLines(live configFile) (result configFile) {
	for _, line := range live {
		base, inBase := m.base[line.id]
		head, inHead := m.head[line.id]
		switch {
		case !inBase:
		case !inHead && line.id.kind == configHeader && m.userAddedTo(line.id.section):
			// Git removed the header along with the last key that the session saw there.
		case !inHead:
			continue
		case line.text == base.text, line.value == base.value && head.value != base.value:
			line = head
		}
		result = append(result, line)
	}
	return result
}

func (m configMerge) userAddedTo(section string) bool {
	for id := range m.live {
		if _, old := m.base[id]; !old && id.kind == configKey && id.section == section {
			return true
		}
	}
	return false
}

// withAdditions puts each line that only the session added after the line that precedes it there.
func (m configMerge) withAdditions(result, head configFile) configFile {
	at := 0
	for i, line := range head {
		if at < len(result) && result[at].id == line.id {
			at++
			continue
		}
		if j := slices.IndexFunc(result, func(l configLine) bool { return l.id == line.id }); j >= 0 {
			at = j + 1
			continue
		}
		if _, old := m.base[line.id]; old && !m.gainsKey(head[i:]) {
			continue
		}
		// Lines that the user added at the same place come first. A section that the session added must
		// not split the section before it.
		opens := at == 0 || opensSection(result[at-1], line)
		for at < len(result) && m.goesBefore(result[at], line, opens) {
			at++
		}
		result = slices.Insert(result, at, line)
		at++
	}
	return result
}

// opensSection reports whether a line is a header or the first of the comments above one.
func opensSection(previous, line configLine) bool {
	repeatsHeader := line.id.kind == configHeader && previous.id.kind != configComment
	return repeatsHeader || line.id.kind != configKey && previous.id.section != line.id.section
}

// goesBefore reports whether a line of the result stays ahead of one that the session added there.
func (m configMerge) goesBefore(line, added configLine, opens bool) bool {
	if _, shared := m.head[line.id]; shared {
		return false
	}
	return opens || line.id.kind == configKey && added.id.kind == configKey
}

// gainsKey reports whether lines begin with a header under which the session has added a key. Git
// removes a header with its last key, so a header may be missing from the real file only because the
// user unset a key.
func (m configMerge) gainsKey(lines configFile) bool {
	if lines[0].id.kind != configHeader {
		return false
	}
	for _, line := range lines[1:] {
		if line.id.kind == configHeader {
			break
		}
		if _, old := m.base[line.id]; !old && line.id.kind == configKey {
			return true
		}
	}
	return false
}

// misplacedKey returns a key that has come to lie under another section's header, or "".
func (f configFile) misplacedKey() string {
	var section string
	for _, line := range f {
		if line.id.kind == configHeader {
			section = line.id.section
		} else if line.id.kind == configKey && line.id.section != section {
			return line.id.key()
		}
	}
	return ""
}
