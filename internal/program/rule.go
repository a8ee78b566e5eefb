// Package program holds the rules for programs, and decides which of them covers an attempt to run one.
// The sandbox's supervisor imports it, so it must stay quick to initialise.
package program

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// An Action is what a rule does with the programs that it covers.
type Action string

// The actions, named as their flags.
const (
	Allow Action = "allow-run"
	Ask   Action = "ask-run"
	Deny  Action = "deny-run"
)

func (a Action) strictness() int { return slices.Index([]Action{Allow, Ask, Deny}, a) }

// A Rule covers a program by its name and first arguments.
type Rule struct {
	Action Action
	// Words are the name and then the arguments. In each, * stands for any text.
	Words []string
}

// maxRuleSize is far above what anyone types.
const maxRuleSize = 1000

// ParseRule splits text into words as a shell would, but expands nothing. Of a path it keeps the program's name.
func ParseRule(action Action, text string) (Rule, error) {
	if len(text) > maxRuleSize {
		return Rule{}, fmt.Errorf("a rule for a program may have at most %d bytes", maxRuleSize)
	}
	words, err := split(text)
	if err != nil {
		return Rule{}, fmt.Errorf("%q %w", text, err)
	}
	if len(words) == 0 || !isName(words[0]) || !isName(path.Base(words[0])) {
		return Rule{}, fmt.Errorf("%q does not start with the name of a program", text)
	}
	words[0] = path.Base(words[0])
	return Rule{action, words}, nil
}

func isName(word string) bool {
	isDirectory := word == "" || strings.HasSuffix(word, "/")
	return !isDirectory && !isOption(word) && !strings.Contains(word, "=")
}

// split's errors complete a sentence that starts with the text.
func split(text string) (words []string, err error) {
	for rest := strings.TrimSpace(text); rest != ""; rest = strings.TrimLeftFunc(rest, unicode.IsSpace) {
		var word string
		if word, rest, err = cutWord(rest); err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	return words, nil
}

func cutWord(text string) (word, rest string, err error) {
	for {
		end := strings.IndexFunc(text, isSpecial)
		if end < 0 {
			return word + text, "", nil
		}
		word, text = word+text[:end], text[end:]
		switch {
		case strings.ContainsAny(text[:1], shellOperators):
			return "", "", errors.New("has the shell's " + text[:1] + ", but a rule covers one program")
		case !strings.ContainsAny(text[:1], quotes):
			return word, text, nil
		}
		quoted, after, closed := strings.Cut(text[1:], text[:1])
		if !closed {
			return "", "", errors.New("has a quote that is not closed")
		}
		word, text = word+quoted, after
	}
}

const quotes, shellOperators = `'"`, "|&;<>"

func isSpecial(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(quotes+shellOperators, r)
}

// Join writes words on one line, in the form that ParseRule reads.
func Join(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, isSpecial) {
			quoted[i] = Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// Quote makes one word of text, for ParseRule and for a shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'" }

// Text returns the rule's words as a flag takes them.
func (r Rule) Text() string { return Join(r.Words) }

// String returns the rule as it is written on a command line, without the dashes.
func (r Rule) String() string { return string(r.Action) + " " + Quote(r.Text()) }

// RuleFromString is the inverse of Rule.String.
func RuleFromString(s string) (Rule, error) {
	words, err := split(s)
	if err != nil || len(words) != 2 {
		return Rule{}, fmt.Errorf("%q is not a rule for a program", s)
	}
	return ParseRule(Action(words[0]), words[1])
}

// CoversAll reports whether the rule has only wildcards.
func (r Rule) CoversAll() bool { return r.precision() == 0 }

// precision counts the words that narrow the rule.
func (r Rule) precision() (n int) {
	for _, word := range r.Words {
		if word != "*" {
			n++
		}
	}
	return n
}
