package try

import (
	"errors"
	"fmt"
	"strings"
)

// Usage is what -h prints.
const Usage = `Usage: try [-nyx] [-E PATTERN] [-I PATTERN] [-i PATH] [-t PATH] [-N DIR] [-U PATH] [-L DIR:DIR...] CMD [ARG...]
       try summary DIR | commit DIR | explore [DIR]

  -n          keep the changes without asking, and print the sandbox's directory
  -y          commit without asking; the last of -n and -y counts
  -x          run without a network
  -E PATTERN  leave out of the summary and the commit the paths that grep matches with PATTERN
  -I PATTERN  take only the paths that grep matches with PATTERN
  -i PATH     hide PATH from the command
  -t PATH     list in PATH what the command read and wrote
  -N DIR      use the existing directory DIR as the sandbox (implies -n)
  -L DIRS     start from the changes of these sandboxes; the leftmost wins (implies -n)
  -U PATH     accepted and not needed: no union helper is used
  -v          print the version
  -h          print this text

  summary DIR    list the changes in a sandbox
  commit DIR     list them, and ask whether to commit them
  explore [DIR]  start a shell in a sandbox
`

// An afterRun says what happens to the changes once the command has run.
type afterRun uint8

const (
	askToCommit afterRun = iota
	commitWithoutAsking
	// keepAndPrintDir keeps the changes, and prints the sandbox's directory on standard output.
	keepAndPrintDir
	// keepQuietly keeps the changes, and prints nothing on standard output.
	keepQuietly
)

type options struct {
	afterRun               afterRun
	offline, help, version bool
	exclude, include, hide []string
	// lower holds the directories of the sandboxes that -L puts below this one.
	lower []string
	// dir is the sandbox's directory, and trace is the file that -t names.
	dir, trace string
	args       []string
}

// parse follows getopts(1), as try does: the options end at the first word that is not one, and of
// two options that disagree the later one wins.
func parse(args []string) (o options, err error) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		word := args[0]
		if args = args[1:]; word == "--" {
			break
		} else if word == "--help" || word == "--version" {
			word = word[1:3]
		}
		for i := 1; i < len(word); i++ {
			letter, value := word[i], ""
			if strings.IndexByte("EIitNLU", letter) >= 0 {
				if value, i = word[i+1:], len(word); value == "" && len(args) > 0 {
					value, args = args[0], args[1:]
				} else if value == "" {
					return o, fmt.Errorf("-%c needs a value", letter)
				}
			}
			if err := o.set(letter, value); err != nil {
				return o, err
			}
		}
	}
	if o.args = args; len(args)+len(o.lower) == 0 && !o.help && !o.version {
		return o, errors.New("there is no command to run")
	}
	return o, nil
}

func (o *options) set(letter byte, value string) error {
	if value == "" && strings.IndexByte("itNL", letter) >= 0 {
		return fmt.Errorf("the value of -%c is empty", letter)
	}
	switch letter {
	case 'n':
		o.afterRun = keepAndPrintDir
	case 'y':
		o.afterRun = commitWithoutAsking
	case 'x':
		o.offline = true
	case 'h':
		o.help = true
	case 'v':
		o.version = true
	case 'E':
		o.exclude = append(o.exclude, value)
	case 'I':
		o.include = append(o.include, value)
	case 'i':
		o.hide = append(o.hide, value)
	case 't':
		o.trace = value
	case 'N':
		o.dir, o.afterRun = value, keepQuietly
	case 'L':
		o.lower, o.afterRun = append(o.lower, strings.FieldsFunc(value, func(r rune) bool { return r == ':' })...), keepQuietly
	case 'U':
	default:
		return fmt.Errorf("-%c is not an option", letter)
	}
	return nil
}
