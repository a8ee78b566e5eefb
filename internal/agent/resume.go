package agent

import (
	"slices"
	"strings"
)

// Resuming is the part of a preset that says how an agent continues a conversation.
type Resuming struct {
	// Resume are the arguments that continue the latest conversation. ResumeByID are those that come before the ID of
	// a particular one.
	Resume, ResumeByID []string
	// ContinueWords are the flags and subcommands with which a user asks for an earlier conversation.
	ContinueWords []string
	// OnceFlags belong to one invocation, as a prompt does, and are not repeated.
	OnceFlags []string
	// Switches are the flags that take no value, so that a word after one is the prompt.
	Switches []string
}

func (r *Resuming) fields() []Field {
	return []Field{
		{"resume", &r.Resume, false}, {"resume-by-id", &r.ResumeByID, false}, {"continue-words", &r.ContinueWords, false},
		{"once-flags", &r.OnceFlags, false}, {"switches", &r.Switches, false},
	}
}

// An argument is a flag with its values, or else one word that belongs to no flag.
type argument []string

func (a argument) isFlag() bool { return strings.HasPrefix(a[0], "-") && a[0] != "-" }

func (a argument) isAmong(names []string) bool {
	name, _, _ := strings.Cut(a[0], "=")
	return slices.Contains(names, name)
}

// arguments groups the words of a command line, up to any "--". Some flags take a list, so every word after a flag's
// first value counts as another value, unless it is a phrase or a continue word.
func (r *Resuming) arguments(words []string) (all []argument) {
	takesValue := false
	for _, word := range words {
		next := argument{word}
		switch {
		case word == "--":
			return all
		case next.isFlag():
			takesValue = !strings.Contains(word, "=") && !next.isAmong(r.Switches)
		case takesValue:
			last := &all[len(all)-1]
			isPhrase := strings.ContainsAny(word, " \t\n")
			if isFirstValue := len(*last) == 1; isFirstValue || !isPhrase && !next.isAmong(r.ContinueWords) {
				*last = append(*last, word)
				continue
			}
			takesValue = false
		}
		all = append(all, next)
	}
	return all
}

// Continues reports whether a command line of the agent asks for an earlier conversation.
func (r *Resuming) Continues(argv []string) bool {
	_, words := splitProgram(argv)
	return slices.ContainsFunc(r.arguments(words), func(a argument) bool { return a.isAmong(r.ContinueWords) })
}

// Continuing returns a command line of the agent with the arguments that continue a conversation put first. If the
// conversation's ID is "", that is the latest.
func (r *Resuming) Continuing(argv []string, conversation string) []string {
	program, words := splitProgram(argv)
	if conversation == "" || len(r.ResumeByID) == 0 {
		return slices.Concat(program, r.Resume, words)
	}
	return slices.Concat(program, r.ResumeByID, []string{conversation}, words)
}

// Settings returns a command line of the agent with only the flags that should last, such as the model. The prompt,
// any subcommand and the choice of a conversation are left out.
func (r *Resuming) Settings(argv []string) []string {
	program, words := splitProgram(argv)
	kept := slices.Clone(program)
	for _, a := range r.arguments(words) {
		if a.isFlag() && !a.isAmong(r.OnceFlags) && !a.isAmong(r.ContinueWords) {
			kept = append(kept, a...)
		}
	}
	return kept
}

// WithArgs returns a command line of an agent with more arguments before its own.
func WithArgs(argv, more []string) []string {
	program, words := splitProgram(argv)
	return slices.Concat(program, more, words)
}

// splitProgram separates the words that name the agent, as `npx -y PACKAGE` does, from its arguments.
func splitProgram(argv []string) (program, words []string) {
	end := 1
	if name := Launched(argv); name != "" {
		end += slices.IndexFunc(argv[1:], func(word string) bool { return strings.HasPrefix(word, name) }) + 1
	}
	return argv[:end], argv[end:]
}
