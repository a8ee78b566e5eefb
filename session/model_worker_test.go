package session_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// taskRole makes the test binary a puppet that does tasks.
const taskRole = "model-tasks"

// A task is one thing that the user or a session does to the project.
//
//	insert|cut|correct|format FILE PLACE   edit the file; correct replaces the place's last line
//	read FILE                              keep the file in memory, for an edit to start from
//	add|remove|rename FILE, rename-dir     add writes a new file unless one is there
//	status, commit [FILE], pull BRANCH [rebasing], switch BRANCH|new, reset, stash-and-pop
//	gc                                     only stories use this
//	switch|reset BRANCH fetching           fetch, and make a branch there or reset forward to it
//
// An edit takes the options "formatting" (it runs the formatter too), "from-memory" and "by-rename"
// (it replaces the file, where otherwise it truncates it).
type task struct {
	Verb string
	Args []string
	// Token is unique in a history. It names whatever the task makes.
	Token string
}

func (t task) has(option string) bool { return slices.Contains(t.Args, option) }

// checksOut reports whether the task is a git command that may change files.
func (t task) checksOut() bool {
	return slices.Contains([]string{"pull", "switch", "reset", "stash-and-pop"}, t.Verb)
}

func (t task) runsGit() bool { return t.Verb == "status" || t.Verb == "commit" || t.checksOut() }

// An outcome says what a task did. The worker reads no more than the task needs, since a session's
// reads are evidence for the product.
type outcome struct {
	// Before holds the files that the task built on, and After what it made of them.
	Before, After snapshot
	// Paths lists the project before the task.
	Paths []string
	// Committed means that the task made a commit, whose message is its token.
	Committed bool
	// LeftDetached means that the task switched away from a detached HEAD, which abandons its commits.
	LeftDetached bool
	// Dropped holds the messages of the commits that a rebase found nothing left of.
	Dropped set
	// History holds the messages of the commits that a switch has led to.
	History  set
	BellSize int64
	Refusal  string
}

// A worker does tasks in one view of the project.
type worker struct {
	top string
	// memory holds, for each file that was read for later, its path and text.
	memory map[string]snapshot
}

func (w *worker) do(t task) outcome {
	o := outcome{Before: snapshot{}, After: snapshot{}}
	if t.Verb == "look-at-bell" {
		if info, err := os.Lstat(filepath.Join(w.top, bell)); err == nil {
			o.BellSize = info.Size()
		}
		return o
	}
	o.Paths = listProject(w.top)
	if err := w.try(t, &o); err != nil {
		o.Refusal = strings.Join(strings.Fields(err.Error()), " ")
	}
	return o
}

func (w *worker) try(t task, o *outcome) error {
	switch t.Verb {
	case "insert", "cut", "correct", "format":
		return w.edit(t, o)
	case "read":
		read, err := w.read(t.Args[0], o.Paths)
		if w.memory == nil {
			w.memory = map[string]snapshot{}
		}
		w.memory[t.Args[0]] = read
		return err
	case "add":
		return w.add(t, o)
	case "remove", "rename", "rename-dir":
		return w.move(t, o)
	case "status":
		_, err := git(w.top, "status", "--short")
		return err
	case "commit":
		return w.commit(t, o)
	case "gc":
		_, err := git(w.top, "gc", "-q")
		return err
	}
	if t.checksOut() {
		return w.checkOut(t, o)
	}
	panic("unknown task " + t.Verb)
}

var errNoFile = errors.New("no such file")

func findFile(file string, paths []string) (string, error) {
	if i := slices.IndexFunc(paths, func(path string) bool { return fileOf(path) == file }); i >= 0 {
		return paths[i], nil
	}
	return "", errNoFile
}

func findDir(paths []string) (string, error) {
	if i := slices.IndexFunc(paths, func(path string) bool { return strings.Contains(path, "/") }); i >= 0 {
		return filepath.Dir(paths[i]), nil
	}
	return "", errNoFile
}

func (w *worker) read(file string, paths []string) (snapshot, error) {
	path, err := findFile(file, paths)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(w.top, path))
	if err != nil {
		return nil, err
	}
	return snapshot{path: string(text)}, nil
}

func (w *worker) edit(t task, o *outcome) error {
	file := t.Args[0]
	place, err := strconv.Atoi(t.Args[1])
	if err != nil {
		panic(err)
	}
	before := w.memory[file]
	delete(w.memory, file)
	if before == nil || !t.has("from-memory") {
		if before, err = w.read(file, o.Paths); err != nil {
			return err
		}
	}
	path := before.pathsOf(file)[0]
	text := before[path]
	if t.Verb == "cut" || t.Verb == "correct" {
		text = cutLine(text, file, place)
	}
	if t.Verb == "insert" || t.Verb == "correct" {
		text = insertLine(text, file, place, t.Token)
	}
	if t.Verb == "format" || t.has("formatting") {
		text = format(text)
	}
	if err := w.write(path, text, t.has("by-rename")); err != nil {
		return err
	}
	o.Before, o.After = before, snapshot{path: text}
	return nil
}

func (w *worker) write(path, text string, byRename bool) error {
	path = filepath.Join(w.top, path)
	if !byRename {
		return os.WriteFile(path, []byte(text), 0o644)
	}
	if err := os.WriteFile(path+"~", []byte(text), 0o644); err != nil {
		return err
	}
	return os.Rename(path+"~", path)
}

// add looks for the file first, unless it acts from the memory of having found none.
func (w *worker) add(t task, o *outcome) error {
	file := t.Args[0]
	remembered, looked := w.memory[file]
	delete(w.memory, file)
	knownMissing := t.has("from-memory") && looked && remembered == nil
	if _, err := findFile(file, o.Paths); err == nil && !knownMissing {
		return os.ErrExist
	}
	path := file
	if strings.Contains(filesInDir, file) {
		dir, err := findDir(o.Paths)
		if err != nil {
			return err
		}
		path = filepath.Join(dir, file)
	}
	text := insertLine(blankFile(file), file, 0, t.Token)
	if err := w.write(path, text, t.has("by-rename")); err != nil {
		return err
	}
	o.After[path] = text
	return nil
}

// move removes or renames without reading, so its snapshots hold only paths.
func (w *worker) move(t task, o *outcome) (err error) {
	var from, to string
	if t.Verb == "rename-dir" {
		from, err = findDir(o.Paths)
	} else {
		from, err = findFile(t.Args[0], o.Paths)
	}
	if err != nil {
		return err
	}
	if t.Verb == "remove" {
		err = os.Remove(filepath.Join(w.top, from))
	} else {
		to = filepath.Join(filepath.Dir(from), fileOf(from)+"-"+t.Token)
		err = os.Rename(filepath.Join(w.top, from), filepath.Join(w.top, to))
	}
	if err != nil {
		return err
	}
	for _, path := range o.Paths {
		if !within(path, from) {
			continue
		}
		delete(w.memory, fileOf(path))
		if o.Before[path] = ""; to != "" {
			o.After[to+strings.TrimPrefix(path, from)] = ""
		}
	}
	return nil
}

func (w *worker) commit(t task, o *outcome) error {
	path := "."
	if len(t.Args) > 0 {
		var err error
		if path, err = findFile(t.Args[0], o.Paths); err != nil {
			return err
		}
	}
	if _, err := git(w.top, "add", "-A", path); err != nil {
		return err
	}
	_, err := git(w.top, "commit", "-qm", t.Token)
	o.Committed = err == nil
	return err
}

// checkOut runs the git commands that change files. It reads the whole project before and after.
func (w *worker) checkOut(t task, o *outcome) (err error) {
	clear(w.memory)
	o.Before = readProject(w.top)
	target := "HEAD"
	if t.has("fetching") {
		if _, err = git(w.top, "fetch", "-q", "origin", t.Args[0]); err != nil {
			panic(err)
		}
		target = "FETCH_HEAD"
	}
	switch t.Verb {
	case "reset":
		if _, err = git(w.top, "merge-base", "--is-ancestor", "HEAD", target); err == nil {
			_, err = git(w.top, "reset", "-q", "--hard", target)
		}
	case "switch":
		head, _ := os.ReadFile(filepath.Join(w.top, ".git/HEAD"))
		o.LeftDetached = !strings.HasPrefix(string(head), "ref:")
		if t.Args[0] == "new" || t.has("fetching") {
			_, err = git(w.top, "switch", "-qc", "branch-"+t.Token, target)
		} else {
			_, err = git(w.top, "switch", "-q", t.Args[0])
		}
		o.History = w.messages()
	case "pull":
		how, operation := "--no-rebase", "merge"
		if t.has("rebasing") {
			how, operation = "--rebase", "rebase"
		}
		before := w.messages()
		defer func() { o.Dropped = before.minus(w.messages()) }()
		if _, err = git(w.top, "pull", "-q", how, "--no-edit", "origin", t.Args[0]); err != nil {
			_, _ = git(w.top, operation, "--abort") // it fails if the operation never began
		}
	case "stash-and-pop":
		if _, err = git(w.top, "stash", "-q"); err == nil {
			_, err = git(w.top, "stash", "pop", "-q")
		}
	}
	o.After = readProject(w.top)
	return err
}

// messages returns those of the commits in HEAD's history.
func (w *worker) messages() set {
	log, _ := git(w.top, "log", "--format=%s") // without a history, no commit counts as dropped
	return setOf(strings.Fields(log))
}
