// Package secret recognises secrets in text. It takes them out of settings files, lists those that a file
// holds, and finds them again by prints that do not give them away. It works on bytes alone.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

type patterns struct {
	// userInURL matches the start of a URL that has a user. Its group is the user, with any password.
	userInURL *regexp.Regexp
	// key matches a setting up to its value. Its group is the name.
	key  *regexp.Regexp
	word *regexp.Regexp
	// variable matches a value that only refers to an environment variable. Its group is the name.
	variable *regexp.Regexp
	// xmlSetting matches either form of a setting in XML. Each form has two groups: the name and the value.
	xmlSetting *regexp.Regexp
}

// compiled returns the patterns. They are compiled when first used, so that a start of the program does not pay for them.
var compiled = sync.OnceValue(compile)

func compile() patterns {
	return patterns{
		userInURL:  regexp.MustCompile(`://([^/\s"']+)@`),
		key:        regexp.MustCompile(`([\w.-]+)["']?[ \t]*[=:][ \t]*`),
		word:       regexp.MustCompile(`[\w+/.-]{16,}`),
		variable:   regexp.MustCompile(`^["']?\$\{(\w+)[^}]*\}["']?$`),
		xmlSetting: regexp.MustCompile(`(?s)<([\w.-]+)>(\s*<!\[CDATA\[.*?\]\]>\s*|[^<]*)</|<add\s+key="([^"]*)"\s+value="([^"]*)"`),
	}
}

// wordsOf splits a name such as npmAuthToken or DB_PASSWORD into words in lower case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

func isPublicName(name string) bool {
	return slices.ContainsFunc(wordsOf(name), func(w string) bool { return w == "public" || w == "publishable" })
}

// isSecretName reports whether a setting's name says that its value is a secret, rather than where or what kind one is.
func isSecretName(name string) bool {
	words := wordsOf(name)
	if len(words) == 0 || isPublicName(name) {
		return false
	}
	switch words[len(words)-1] {
	case "url", "uri", "file", "path", "dir", "id", "name", "type", "host", "domain", "provider", "providers", "helper", "endpoint",
		"region", "alias", "user", "username", "email", "method", "mode", "header", "prefix", "algorithm", "issuer", "audience":
		return false
	}
	return slices.ContainsFunc(words, func(w string) bool {
		switch w {
		case "key", "apikey", "accesskey", "privatekey", "pass", "passwd", "passphrase", "pwd", "pat", "auth", "authorization",
			"credential", "credentials", "dsn", "jwt", "salt":
			return true
		}
		return slices.ContainsFunc([]string{"token", "secret", "password"}, func(end string) bool { return strings.HasSuffix(w, end) })
	})
}

// looksRandom reports whether a word looks generated: it is long, and keeps changing between digits, small
// letters and capitals, which names and versions do not.
func looksRandom(word string) bool {
	const shortest, fewestChanges = 16, 4
	changes, previous := 0, ' '
	for _, r := range word {
		toDigit := unicode.IsLetter(previous) && unicode.IsDigit(r)
		toLetter := unicode.IsDigit(previous) && unicode.IsLetter(r)
		toCapital := unicode.IsLower(previous) && unicode.IsUpper(r)
		if toDigit || toLetter || toCapital {
			changes++
		}
		previous = r
	}
	return len(word) >= shortest && changes >= max(fewestChanges, len(word)/5) && strings.ContainsAny(word, "0123456789")
}

// randomWords returns the words of text that look generated, or else such parts of its paths and host names.
func randomWords(text string) (words []string) {
	// A key in a JSON string has its line breaks escaped.
	for _, word := range compiled().word.FindAllString(strings.ReplaceAll(text, `\n`, " "), -1) {
		parts := []string{strings.TrimRight(word, ".")}
		if !looksRandom(word) {
			parts = strings.FieldsFunc(word, func(r rune) bool { return r == '/' || r == '.' })
		}
		words = append(words, slices.DeleteFunc(parts, func(part string) bool { return !looksRandom(part) })...)
	}
	return words
}

// valueAt returns the value that text starts with, with its quotes. One without quotes ends before any of enders.
func valueAt(text, enders string) string {
	if text == "" || !strings.ContainsRune(`"'`, rune(text[0])) {
		if end := strings.IndexAny(text, enders); end >= 0 {
			text = text[:end]
		}
		return strings.TrimRight(text, " \t")
	}
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return text[:i+1]
		} else if text[i] == '\\' && text[0] == '"' {
			i++
		}
	}
	return text
}

// Unquote returns a value without the quotes around it.
func Unquote(value string) string {
	if len(value) >= 2 && value[0] == value[len(value)-1] && strings.ContainsRune(`"'`, rune(value[0])) {
		return value[1 : len(value)-1]
	}
	return value
}

// A Line is a line of a file. Its parts together are all of its bytes.
type Line struct {
	// Lead is any byte order mark and indentation, and End the line break.
	Lead, Text, End string
}

// Lines splits a file at LF, CRLF and CR.
func Lines(data string) (lines []Line) {
	for data != "" {
		end := strings.IndexAny(data, "\r\n")
		next := end + 1
		if end < 0 {
			end, next = len(data), len(data)
		} else if strings.HasPrefix(data[end:], "\r\n") {
			next++
		}
		text := strings.TrimLeft(strings.TrimPrefix(data[:end], byteOrderMark), " \t")
		lines, data = append(lines, Line{data[:end-len(text)], text, data[end:next]}), data[next:]
	}
	return lines
}

const byteOrderMark = "\ufeff"

func (l Line) String() string { return l.Lead + l.Text + l.End }

func (l Line) indent() int { return len(strings.TrimPrefix(l.Lead, byteOrderMark)) }
