package program

import (
	"slices"
	"strings"
)

// An interpreter is a program whose first operand is the program that people mean.
type interpreter struct {
	// inline has the letters of the options after which the code itself follows, so that there is no script.
	inline string
	// preloads are options whose value is a file, but not the script.
	preloads []string
	// verb is a word that may come before the script.
	verb string
	// byName is an option after which comes a name and not a file.
	byName string
}

func interpreterNamed(names []string) (interpreter, bool) {
	for _, name := range names {
		if strings.HasPrefix(name, "ld-linux") || strings.HasPrefix(name, "ld-musl") {
			return interpreter{}, true
		}
		switch withoutVersion(name) {
		case "sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish":
			return interpreter{inline: "c", preloads: []string{"--rcfile", "--init-file"}}, true
		case "python", "pypy":
			return interpreter{inline: "c", byName: "-m"}, true
		case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
			return interpreter{inline: "ep", preloads: []string{"-r", "--require", "--import", "--loader", "--env-file"}, verb: "run"}, true
		case "perl", "ruby", "lua", "Rscript":
			return interpreter{inline: "eE", preloads: []string{"-r"}, byName: "-S"}, true
		case "php":
			return interpreter{inline: "r", preloads: []string{"-c"}}, true
		case "java":
			return interpreter{preloads: []string{"-cp", "-classpath", "--class-path"}}, true
		case "busybox", "toybox":
			return interpreter{}, true
		}
	}
	return interpreter{}, false
}

// findScript returns the index of the script among an interpreter's arguments, or -1.
func (in interpreter) findScript(args []string, isFile func(string) bool) int {
	previous := ""
	for i, arg := range args {
		mayBeValue := isOption(previous) && mayTakeValue(previous) && previous != in.byName
		switch {
		case arg == "-" || in.takesCode(arg):
			return -1
		case isOption(arg) || slices.Contains(in.preloads, previous):
		case (mayBeValue || arg == in.verb) && !isFile(arg):
		default:
			return i
		}
		previous = arg
	}
	return -1
}

// takesCode knows short options in a group too, as in -ec.
func (in interpreter) takesCode(arg string) bool {
	const longestGroup = len("-euxc")
	isGroup := isOption(arg) && arg[1] != '-' && len(arg) <= longestGroup
	if isGroup {
		return strings.ContainsAny(arg, in.inline)
	}
	return arg == "--eval" || arg == "--print"
}
