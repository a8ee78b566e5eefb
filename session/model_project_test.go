package session_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// This file describes the project on which the user and a session work together in TestTogether.
//
// A file is known by the first letter of its name, which renames keep. It has a header, which the
// formatter rewrites, and some places, which are far enough apart for edits to them to merge. Each
// line in a place reads "FILE:PLACE:TOKEN". No two such lines are alike, so the oracle can follow them.

const (
	allFiles = "abcemn"
	// filesInDir are in a directory whose name begins with d. The other files are at the top.
	filesInDir = "cem"
	// newFiles do not exist at first.
	newFiles = "mn"
	places   = 5
	// bell is an ignored file, with which the test learns that a session has seen the user's saves.
	bell = "zz-bell"
)

// A snapshot holds the text of some of the project's files, by path.
type snapshot map[string]string

// A set holds lines, or letters of files.
type set map[string]bool

func setOf(members []string) set {
	s := set{}
	for _, member := range members {
		s[member] = true
	}
	return s
}

func (s set) add(other set) { maps.Copy(s, other) }

func (s set) minus(others ...set) set {
	rest := maps.Clone(s)
	for _, other := range others {
		maps.DeleteFunc(rest, func(key string, _ bool) bool { return other[key] })
	}
	return rest
}

func (s set) common(other set) set { return s.minus(s.minus(other)) }

// in returns the lines that belong to a file.
func (s set) in(file string) set {
	part := maps.Clone(s)
	maps.DeleteFunc(part, func(line string, _ bool) bool { return line[:1] != file })
	return part
}

// bySession returns the lines that a session has written.
func (s set) bySession() set {
	part := maps.Clone(s)
	maps.DeleteFunc(part, func(line string, _ bool) bool { return !strings.Contains(line, ":session") })
	return part
}

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }

func fileOf(path string) string { return filepath.Base(path)[:1] }

func placeOf(line string) string { return line[2:3] }

func isTraced(line string) bool { return strings.Count(line, ":") == 2 }

func tracedLines(text string) set {
	all := set{}
	for line := range strings.FieldsSeq(text) {
		if isTraced(line) {
			all[line] = true
		}
	}
	return all
}

func (s snapshot) lines() set { return tracedLines(strings.Join(slices.Collect(maps.Values(s)), "")) }

// pathsOf returns where a file is. There can be several paths after one side has renamed it.
func (s snapshot) pathsOf(file string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(path string) bool { return fileOf(path) != file })
}

// A part is what one side can change without overlapping the other: a file's "path", its "header", or
// one of its places, by number.
type part struct{ file, name string }

// parts returns the value of each part. The parts of a missing file are empty.
func (s snapshot) parts() map[part]string {
	all := map[part]string{}
	for _, path := range slices.Sorted(maps.Keys(s)) {
		file := fileOf(path)
		all[part{file, "path"}] += path + " "
		for line := range strings.FieldsSeq(s[path]) {
			if isTraced(line) {
				all[part{file, placeOf(line)}] += line + " "
			} else if strings.HasPrefix(line, "import-") {
				all[part{file, "header"}] += line + " "
			}
		}
	}
	return all
}

// changedParts returns the parts that differ between two snapshots.
func changedParts(before, after snapshot) []part {
	old, now := before.parts(), after.parts()
	either := maps.Clone(old)
	maps.Copy(either, now)
	return slices.DeleteFunc(slices.Collect(maps.Keys(either)), func(p part) bool { return old[p] == now[p] })
}

// listProject returns the paths of the project's files, and reads none of them.
func listProject(top string) (paths []string) {
	// A session on overlay can list a name that the user has just removed, so errors are passed over.
	_ = fs.WalkDir(os.DirFS(top), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case path == ".git":
			return fs.SkipDir
		case err == nil && !d.IsDir() && path != bell:
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func readProject(top string) snapshot {
	s := snapshot{}
	for _, path := range listProject(top) {
		if text, err := os.ReadFile(filepath.Join(top, path)); err == nil {
			s[path] = string(text)
		}
	}
	return s
}

// blankFile returns a file with empty places. Both sides start from it when they add the file.
func blankFile(file string) (text string) {
	for i := range 5 {
		text += fmt.Sprintf("import-%s%d\n", file, i)
	}
	for place := range places {
		text += fmt.Sprintf("func-%s%d\nbegin-%[1]s%[2]d\nend-%[1]s%[2]d\n", file, place)
	}
	return text
}

// insertLine adds a line at the end of a place.
func insertLine(text, file string, place int, token string) string {
	end := fmt.Sprintf("end-%s%d\n", file, place)
	return strings.Replace(text, end, fmt.Sprintf("%s:%d:%s\n", file, place, token)+end, 1)
}

// cutLine removes the last line of a place, if it has any.
func cutLine(text, file string, place int) string {
	start := strings.LastIndex(text, fmt.Sprintf("%s:%d:", file, place))
	if start < 0 {
		return text
	}
	_, rest, _ := strings.Cut(text[start:], "\n")
	return text[:start] + rest
}

// format is a formatter: it changes many lines, and in the same way whoever runs it.
func format(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "import-fmt-", "import-"), "import-", "import-fmt-")
}

// git runs git in a directory, and returns its output.
func git(dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return strings.TrimSpace(string(out)), err
}

// seedProject makes a git configuration in home, and two repositories there. The repository "seed" is
// on main, and has a branch topic. The repository "origin" has the branches up0 to up2, each one
// commit ahead of the last. Each commit adds one line.
func seedProject(home string) error {
	seed := filepath.Join(home, "seed")
	const config = "[user]\nname = Test\nemail = test@example.invalid\n[maintenance]\nauto = false\n[core]\nfsync = none\n"
	errs := []error{os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o644), os.MkdirAll(seed+"/d", 0o755)}
	run := func(command string) {
		_, err := git(seed, strings.Fields(command)...)
		errs = append(errs, err)
	}
	commitLine := func(branch, path string, place int) {
		run("switch -qc " + branch)
		text := insertLine(readProject(seed)[path], fileOf(path), place, branch)
		errs = append(errs, os.WriteFile(filepath.Join(seed, path), []byte(text), 0o644))
		run("commit -qam " + branch)
	}
	for _, path := range []string{"a", "b", "d/c", "d/e"} {
		text := blankFile(fileOf(path))
		for place := range places {
			text = insertLine(text, fileOf(path), place, "seed")
		}
		errs = append(errs, os.WriteFile(filepath.Join(seed, path), []byte(text), 0o644))
	}
	run("init -q -b main --template=")
	errs = append(errs, os.Mkdir(seed+"/.git/info", 0o755), os.WriteFile(seed+"/.git/info/exclude", []byte(bell+"\n"), 0o644))
	run("add -A")
	run("commit -qm seed")
	commitLine("up0", "a", 4)
	commitLine("up1", "b", 4)
	commitLine("up2", "d/c", 4)
	run("switch -q main")
	commitLine("topic", "a", 3)
	run("switch -q main")
	run("clone -q --bare --no-local --template= . ../origin")
	run("remote add origin " + filepath.Join(home, "origin"))
	run("branch -qD up0 up1 up2")
	run("reflog expire --expire=now --all")
	run("gc -q --prune=now")
	return errors.Join(errs...)
}
