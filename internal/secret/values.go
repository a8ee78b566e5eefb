package secret

import (
	"net/url"
	"slices"
	"strings"
)

// MinLength is the length of the shortest value that is looked for. A shorter one would turn up by chance.
const MinLength = 8

// A Value is a secret in a file.
type Value struct {
	// Name is that of the setting which holds the secret, if there is one that is safe to show.
	Name, Text string
}

// Values returns what seems secret in a text file of any format: the values of settings that are named like
// secrets, passwords in URLs, words that look generated, and the file's content if that is just one word.
func Values(data string) (values []Value) {
	if strings.ContainsRune(data, 0) {
		return nil
	}
	lines := slices.DeleteFunc(Lines(data), func(l Line) bool { return l.Text == "" })
	inCertificate := false
	for _, line := range lines {
		if strings.HasPrefix(line.Text, "-----") {
			inCertificate = strings.HasPrefix(line.Text, "-----BEGIN") && !strings.Contains(line.Text, "PRIVATE")
		}
		name, isSetting := leadingName(line.Text)
		// Every key of OpenSSH starts in the same way.
		isCommon := strings.HasPrefix(line.Text, "b3BlbnNzaC1rZXktdjE") || strings.HasPrefix(line.Text, "ssh-")
		if inCertificate || isCommon || isPublicName(name) {
			continue
		}
		found := valuesInLine(line.Text)
		if len(lines) == 1 && !isSetting && len(strings.Fields(line.Text)) == 1 {
			found = append(found, strings.TrimSpace(line.Text))
		}
		for _, text := range found {
			if v := (Value{name, text}); isDistinctive(text) && !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
	}
	return values
}

// leadingName returns the name of the variable that a line sets. The name is "" unless it is plainly one: in other
// formats, what comes before an equals sign may be the secret itself.
func leadingName(line string) (name string, isSetting bool) {
	name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
	name, isSetting = strings.TrimSpace(name), strings.Trim(value, "= ") != ""
	if !isSetting || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" || looksRandom(name) {
		return "", isSetting
	}
	return name, true
}

func valuesInLine(line string) (found []string) {
	for _, at := range compiled().key.FindAllStringSubmatchIndex(line, -1) {
		inURL := strings.HasSuffix(line[:at[2]], "//")
		if isSecretName(line[at[2]:at[3]]) && !inURL {
			value, _, _ := strings.Cut(line[at[1]:], " #")
			found = append(found, Unquote(valueAt(value, "\n")))
		}
	}
	for _, span := range xmlSecrets(line) {
		found = append(found, strings.TrimSpace(line[span[0]:span[1]]))
	}
	// A netrc has no separators.
	if words := strings.Fields(line); len(words) > 1 && slices.Contains([]string{"machine", "default", "login", "password"}, words[0]) {
		if i := slices.Index(words, "password"); i >= 0 && i+1 < len(words) {
			found = append(found, Unquote(words[i+1]))
		}
	}
	for _, match := range compiled().userInURL.FindAllStringSubmatch(line, -1) {
		_, password, _ := strings.Cut(match[1], ":")
		decoded, _ := url.PathUnescape(password) // What does not decode gives "", which is dropped as too short.
		found = append(found, password, decoded)
	}
	return append(found, randomWords(line)...)
}

// isDistinctive reports whether finding a value in another file would mean something. That is not so for a
// common word, a number, a path, a reference or a placeholder.
func isDistinctive(value string) bool {
	const shortestPlain = 12
	lower := strings.ToLower(value)
	isPlain := strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(value, "0123456789") == ""
	if len(value) < MinLength || isPlain && len(value) < shortestPlain {
		return false
	}
	startsWith := func(start string) bool { return strings.HasPrefix(lower, start) }
	return looksRandom(value) || !slices.ContainsFunc([]string{
		"/", "./", "~/", "${", "$(", "<", "{", "[", "-----", "http://", "https://", "your", "changeme", "change-me", "change_me", "replace", "xxxx",
	}, startsWith)
}

// IsEnvFile reports whether a file's name is that of a project's private settings, such as .env or .env.local.
func IsEnvFile(name string) bool { return isNamedLikeEnv(name) && !IsEnvExample(name) }

// IsEnvExample reports whether a file's name is that of a pattern for a .env, which is meant to be shared.
func IsEnvExample(name string) bool {
	return isNamedLikeEnv(name) && slices.ContainsFunc(wordsOf(name), func(w string) bool {
		return slices.Contains([]string{"example", "sample", "template", "tpl", "dist", "defaults", "schema"}, w)
	})
}

func isNamedLikeEnv(name string) bool {
	return strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env")
}
