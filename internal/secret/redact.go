package secret

import "strings"

// A Format is the syntax of a settings file.
type Format string

// The formats.
const (
	Npmrc      Format = "npmrc"
	INI        Format = "ini"
	Properties Format = "properties"
	TOML       Format = "toml"
	YAML       Format = "yaml"
	XML        Format = "xml"
)

// Redact returns a settings file without its secrets. All other bytes stay as they are. keeps reports whether a
// value may stay although its setting is a secret's; it is given the variable's name for a value such as ${NAME}.
// A file that is not in an 8-bit encoding cannot be understood, and comes back empty.
func Redact(data string, format Format, keeps func(value, variable string) bool) string {
	if strings.ContainsRune(data, 0) {
		return ""
	} else if format == XML {
		return redactXML(data, keeps)
	}
	r := redaction{format: format, keeps: keeps, rest: Lines(data)}
	var out strings.Builder
	for len(r.rest) > 0 {
		line := r.rest[0]
		r.rest = r.rest[1:]
		if text, stays := r.line(line); stays {
			out.WriteString(line.Lead + WithoutUser(text) + line.End)
		} else if strings.HasPrefix(line.Lead, byteOrderMark) {
			out.WriteString(byteOrderMark)
		}
	}
	return out.String()
}

// WithoutUser removes the user and the password from each URL in text. A user alone goes too, since that is
// where many registries take their token, unless the URL is one for ssh.
func WithoutUser(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range compiled().userInURL.FindAllStringSubmatchIndex(text, -1) {
		if !strings.HasSuffix(text[:at[0]], "ssh") || strings.Contains(text[at[2]:at[3]], ":") {
			out.WriteString(text[done:at[2]])
			done = at[1]
		}
	}
	return out.String() + text[done:]
}

type redaction struct {
	format Format
	keeps  func(value, variable string) bool
	// rest is the lines after the current one. A secret that goes on over several lines takes them away.
	rest []Line
}

// line returns the new text of a line, or false if all of the line goes.
func (r *redaction) line(line Line) (text string, stays bool) {
	switch {
	case line.Text == "":
		return "", true
	case strings.ContainsRune("#;!", rune(line.Text[0])):
		return redactComment(line.Text), true
	case r.format == TOML || r.format == YAML:
		return r.nested(line), true
	case line.Text[0] == '[':
		return line.Text, true
	}
	return r.flat(line)
}

// redactComment removes what people leave in comments: an earlier setting, or a bare token.
func redactComment(text string) string {
	for _, at := range compiled().key.FindAllStringSubmatchIndex(text, -1) {
		isScopeOrHost := strings.HasSuffix(text[:at[1]], ":")
		if isSecretName(text[at[2]:at[3]]) && !isScopeOrHost {
			text = text[:at[1]]
			break
		}
	}
	for _, word := range randomWords(text) {
		text = strings.Replace(text, word, "", 1)
	}
	return text
}

func (r *redaction) isSecret(name, value string) bool {
	plain := Unquote(value)
	if plain == "true" || plain == "false" {
		return false
	}
	// People name the properties of Gradle as they like, so there the value is judged too.
	unnamed := r.format == Properties && len(randomWords(WithoutUser(plain))) > 0 && !strings.Contains(plain, "://")
	if !unnamed && !isSecretName(name) {
		return false
	}
	variable := ""
	if match := compiled().variable.FindStringSubmatch(value); match != nil {
		variable = match[1]
	}
	return !r.keeps(plain, variable)
}

// flat redacts a line of a format that has one setting on a line.
func (r *redaction) flat(line Line) (text string, stays bool) {
	separators := map[Format]string{Npmrc: "=", INI: "=:", Properties: "=: \t"}[r.format]
	key := valueAt(line.Text, separators)
	value := strings.TrimLeft(line.Text[len(key):], separators+" \t")
	if key == line.Text {
		// The line is no setting, and so may be anything. In INI, it goes on with the value above it.
		return line.Text, r.format == INI && line.indent() > 0
	}
	// In an npmrc, the name comes after a registry or a scope.
	if !r.isSecret(key[strings.LastIndexByte(key, ':')+1:], strings.TrimSpace(value)) {
		return line.Text + r.continuation(line), true
	}
	switch r.format {
	case Properties:
		r.continuation(line)
		return strings.TrimSuffix(line.Text, value), true // A build script fails on a property that is missing.
	case INI:
		r.dropIndented(line)
	}
	return "", false
}

// continuation takes and returns the lines that a property's value goes on over, from the first one's line break.
func (r *redaction) continuation(line Line) (text string) {
	for r.format == Properties && strings.HasSuffix(line.Text, `\`) && len(r.rest) > 0 {
		text += line.End + r.rest[0].Lead + r.rest[0].Text
		line, r.rest = r.rest[0], r.rest[1:]
	}
	return text
}

// dropIndented takes away the following lines that are indented more than line, and the empty ones among them.
func (r *redaction) dropIndented(line Line) {
	for i := 0; i < len(r.rest); i++ {
		if r.rest[i].Text == "" {
			continue
		} else if r.rest[i].indent() <= line.indent() {
			return
		}
		r.rest, i = r.rest[i+1:], -1
	}
}

// nested redacts a line of TOML or YAML, which may hold several settings. An empty string takes a secret's
// place, so that the file keeps its structure.
func (r *redaction) nested(line Line) string {
	done, text := "", line.Text
	for {
		at := compiled().key.FindStringSubmatchIndex(text)
		if at == nil {
			return done + text
		}
		name, key := text[at[2]:at[3]], text[:at[1]]
		done, text = done+key, text[at[1]:]
		enders := "\n"
		if strings.Contains(done, "{") {
			enders = ",}"
		}
		value := valueAt(text, enders)
		if !r.startsScalar(key, value) || !r.isSecret(name, value) {
			continue
		}
		done, text = done+`""`, r.afterValue(line, text, value)
		if strings.HasSuffix(key, ":") {
			done = strings.TrimSuffix(done, `""`) + ` ""`
		}
	}
}

// startsScalar reports whether key is a setting's, rather than part of a URL, and has a string for its value.
func (r *redaction) startsScalar(key, value string) bool {
	switch {
	case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["):
		return false
	case r.format == TOML:
		return strings.HasSuffix(strings.TrimSpace(key), "=")
	case value == "" || value[0] == '#':
		// What is indented below the key is either more keys, or the value.
		return len(r.rest) > 0 && !strings.Contains(r.rest[0].Text+" ", ": ") && !strings.HasPrefix(r.rest[0].Text, "#")
	}
	return !strings.HasSuffix(key, ":") || strings.HasSuffix(key, `":`)
}

// afterValue returns what follows the value that text starts with, and takes away the lines that the value goes on over.
func (r *redaction) afterValue(line Line, text, value string) string {
	if r.format == YAML {
		if !strings.Contains(line.Text, "{") {
			r.dropIndented(line)
		}
		return text[len(value):]
	}
	for _, quotes := range []string{`"""`, `'''`} {
		if !strings.HasPrefix(text, quotes) {
			continue
		}
		for text = text[len(quotes):]; !strings.Contains(text, quotes) && len(r.rest) > 0; r.rest = r.rest[1:] {
			text = r.rest[0].Text
		}
		_, after, _ := strings.Cut(text, quotes)
		return after
	}
	return text[len(value):]
}
