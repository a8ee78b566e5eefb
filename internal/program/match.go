package program

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A Match is a rule that covers a call.
type Match struct {
	Rule Rule
	// Args are the arguments of the program that the rule names. They stay the same while a wrapper or an interpreter
	// passes the call on, although the call's own Argv changes.
	Args []string
}

// Judge returns the rule that decides on a call, if any covers it. The strictest rule decides, except that an Allow
// exempts the call from the rules with fewer words.
func Judge(rules []Rule, call Call) (Match, bool) {
	if len(rules) == 0 {
		return Match{}, false
	}
	readings := call.readings()
	var matches []Match
	exemptBelow := 0
	for _, rule := range rules {
		i := slices.IndexFunc(readings, rule.covers)
		if i < 0 {
			continue
		}
		matches = append(matches, Match{rule, readings[i].args})
		if rule.Action == Allow {
			exemptBelow = max(exemptBelow, rule.precision())
		}
	}
	matches = slices.DeleteFunc(matches, func(m Match) bool { return m.Rule.precision() < exemptBelow })
	if len(matches) == 0 {
		return Match{}, false
	}
	return slices.MaxFunc(matches, func(a, b Match) int {
		return cmp.Or(a.Rule.Action.strictness()-b.Rule.Action.strictness(), a.Rule.precision()-b.Rule.precision())
	}), true
}

// covers reports whether the rule has one of the program's names, each of its options is somewhere among the
// arguments, and its other words are the first operands.
func (r Rule) covers(program reading) bool {
	if !slices.ContainsFunc(program.names, func(name string) bool { return glob(r.Words[0], name) }) {
		return false
	}
	var operands []string
	for _, word := range r.Words[1:] {
		if !isOption(word) {
			operands = append(operands, word)
		} else if !hasOption(program.args, word) {
			return false
		}
	}
	return startsWithOperands(program.args, operands)
}

func isOption(word string) bool { return len(word) > 1 && (word[0] == '-' || word[0] == '+') }

// mayTakeValue reports whether the argument after an option could belong to it.
func mayTakeValue(option string) bool { return option != "--" && !strings.Contains(option, "=") }

func hasOption(args []string, option string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return glob(option, arg) || glob(option, name)
	})
}

// startsWithOperands skips options. Only the program knows which of them take a value, so an argument after an
// option is skipped too, unless it is the next of operands.
func startsWithOperands(args, operands []string) bool {
	mayBeValue := false
	for _, arg := range args {
		switch {
		case len(operands) == 0:
			return true
		case isOption(arg):
			mayBeValue = mayTakeValue(arg)
			continue
		case glob(operands[0], arg) || sameCleanPath(operands[0], arg):
			operands = operands[1:]
		case !mayBeValue:
			return false
		}
		mayBeValue = false
	}
	return len(operands) == 0
}

// sameCleanPath lets the word build cover ./build and build/.
func sameCleanPath(word, arg string) bool { return arg != "" && path.Clean(word) == path.Clean(arg) }

// glob reports whether text is pattern, with any text in place of each *.
func glob(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}
