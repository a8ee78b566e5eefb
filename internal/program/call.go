package program

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Call is an attempt to run a file.
type Call struct {
	// Path leads to the file, and Dir to the caller's working directory, from the process that judges the call.
	Path, Dir string
	Argv      []string
}

// A reading is one way to say which program a call runs: the file itself, its interpreter, or the script that it
// interprets.
type reading struct {
	names, args []string
}

func (c Call) args() []string { return c.Argv[min(1, len(c.Argv)):] }

// readings lists the innermost program first.
func (c Call) readings() []reading {
	direct := reading{namesOf(c.Path), c.args()}
	if len(c.Argv) > 0 {
		direct.names = append(direct.names, filepath.Base(c.Argv[0]))
	}
	if line := interpreterLine(c.Path); len(line) > 0 {
		// The kernel starts this interpreter by itself, so no other call will show it.
		interpreter := reading{withShortNames(namesOf(line[0])), slices.Concat(line[1:], []string{filepath.Base(c.Path)}, direct.args)}
		return []reading{{withShortNames(direct.names), direct.args}, interpreter}
	}
	language, isInterpreter := interpreterNamed(direct.names)
	if !isInterpreter {
		return []reading{direct}
	}
	direct.names = withShortNames(direct.names)
	at := language.findScript(direct.args, c.hasFile)
	if at < 0 {
		return []reading{direct}
	}
	script := direct.args[at]
	return []reading{
		{withShortNames(namesOf(c.reach(script))), direct.args[at+1:]},
		direct,
		{direct.names, slices.Concat([]string{filepath.Base(script)}, direct.args[at+1:])},
	}
}

// Name returns what people would call the program: for an interpreter, that is its script.
func (c Call) Name() string {
	name := c.readings()[0].names[0]
	return strings.TrimSuffix(name, "-cli.js")
}

// reach does not clean the path, since .. after a symlink is not the directory before it.
func (c Call) reach(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return c.Dir + "/" + path
}

func (c Call) hasFile(path string) bool {
	info, err := os.Stat(c.reach(path))
	return err == nil && !info.IsDir()
}

// IsRunnable reports whether the file exists and may be run. A search of PATH tries many that do not.
func (c Call) IsRunnable() bool {
	info, err := os.Stat(c.Path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// namesOf returns the name of a file, and that of each symlink's target on the way from it.
func namesOf(path string) []string {
	const maxLinks = 40 // the kernel's limit
	names := []string{filepath.Base(path)}
	for target, err := os.Readlink(path); err == nil && len(names) <= maxLinks; target, err = os.Readlink(path) {
		dir, _ := filepath.Split(path)
		path = Call{Dir: dir}.reach(target)
		names = append(names, filepath.Base(path))
	}
	return names
}

// withShortNames adds what people call a script or an interpreter: npm for npm-cli.js, and python3 and python for python3.12.
func withShortNames(names []string) []string {
	all := slices.Clone(names)
	for _, name := range names {
		stem := strings.TrimSuffix(name, filepath.Ext(name))
		all = append(all, stem, strings.TrimSuffix(stem, "-cli"), withoutVersion(stem))
	}
	return all
}

func withoutVersion(name string) string { return strings.TrimRight(name, "0123456789.") }

// interpreterLine returns the words of a script's #! line, or nil.
func interpreterLine(path string) []string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var start [256]byte // The kernel reads no more.
	n, _ := syscall.Read(fd, start[:])
	line, _, _ := strings.Cut(string(start[:max(n, 0)]), "\n")
	if command, isScript := strings.CutPrefix(line, "#!"); isScript {
		return strings.Fields(command)
	}
	return nil
}
