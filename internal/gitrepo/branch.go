package gitrepo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Branch plans a new branch with the commits of the session's HEAD, and one more for whatever work
// adds to them. It changes no other ref, and not the index. Of each edit it reads only New, which
// should be the session's version and not a merge with the user's. worktree is the real work tree
// that the edits are in, and sides.Dir is its common directory.
func Branch(ctx context.Context, sides Sides, worktree tree.Path, name string, work []tree.Edit, message string) (Entry, error) {
	ref := branchPrefix + name
	if !validRef(ref) || name == "HEAD" || name[0] == '-' {
		return Entry{}, fmt.Errorf("%q is not a valid branch name", name)
	}
	r := newReview(ctx, sides.withInferredBase())
	if !isRepo(sides.Live, sides.Dir) || !isRepo(sides.Head, sides.Dir) {
		return Entry{}, hint.New("a branch needs a repository that both you and the session have", "commit without --branch")
	}
	if r.live.hasReftable() {
		r.loadTables()
	}
	refs := r.planRefs()
	if refs.get(ref) != "" || refs.blocked(ref) {
		return Entry{}, hint.New(fmt.Sprintf("the branch name %s is taken", text.Escape(name)), "choose another name")
	}
	if r.isCheckedOut(ref) {
		return Entry{}, hint.New(fmt.Sprintf("branch %s is checked out", text.Escape(name)), "choose another name")
	}
	own := ""
	if dirs := gitDirsOf(worktree); len(dirs) == 2 && dirs[0].Dir() == sides.Dir.Join("worktrees") {
		own = dirs[0].Rel(sides.Dir) + "/"
		if r.live.hasReftable() {
			return Entry{}, hint.New("cannot make a branch from a linked worktree whose refs are in a reftable", "commit without --branch")
		}
	}
	r.worktrees = []string{own}
	moves := r.refMoves()
	c := r.withoutStandIns(r.checkouts(moves)[0])
	r.addObjects()
	tip := r.newHistory().branchTip(c, func(on checkout) oid { return r.commitWork(on, worktree, work, message) })
	if tip == "" {
		r.fail(hint.New("there is nothing to put on a branch", "commit without --branch"))
	}
	if refs.set(ref, value(tip)); r.live.hasReftable() {
		r.addTable(ref, tip)
	} else {
		refs.write()
	}
	r.listCommits(label(ref)+" created at "+tip.short(), tip, r.tips(moves, true))
	r.checkObjects()
	r.note("created %s at %s; your work tree is as it was", label(ref), tip.short())
	r.noteOthers(c, moves, tip)
	r.noteSubmodules(worktree, c.from, tip)
	return r.finish()
}

// noteOthers names the session's refs that a branch at tip does not stand in for.
func (r *review) noteOthers(c checkout, moves map[string]move, tip oid) {
	var others []string
	current, _ := c.head.to.target()
	for _, name := range sortedNames(moves) {
		covered := strings.HasPrefix(name, branchPrefix) && r.contains(tip, moves[name].to.id())
		if name != current && !covered && !strings.HasPrefix(name, remotePrefix) {
			others = append(others, label(name))
		}
	}
	if r.entry.Partial = len(others) > 0; r.entry.Partial {
		r.note("the session is kept as it was, because it also changed %s", some(others))
	}
}

// noteSubmodules names the submodules for which tip records a commit that the real ones lack. Each
// submodule is a repository of its own, so a branch takes none of its commits or LFS objects.
func (r *review) noteSubmodules(worktree tree.Path, from, tip oid) {
	modules, err := r.Head.Stat(worktree.Join(".gitmodules"))
	if r.fail(err); !modules.Exists() {
		return
	}
	before, after := r.files(from), r.files(tip)
	for _, p := range slices.Sorted(maps.Keys(after)) {
		if v := after[p]; v.mode == modeGitlink && v != before[p] && !r.submoduleHas(worktree.Join(p), v.id) {
			r.note("the branch needs commit %s of the submodule %s; if the session made it, commit that repository before you discard the session", v.id.short(), p)
		}
	}
}

func (r *review) submoduleHas(worktree tree.Path, commit oid) bool {
	dirs := gitDirsOf(worktree)
	if dirs == nil {
		return false
	}
	s, err := newScratch(r.ctx, r.Scratch, r.format)
	if err == nil {
		err = s.borrow(dirs[len(dirs)-1].Join("objects"))
	}
	if err == nil {
		_, err = s.run("", "cat-file", "-e", string(commit))
	}
	if !refused(err) {
		r.fail(err)
	}
	return err == nil
}

// commitWork returns the commit that holds work on top of the session's HEAD.
func (r *review) commitWork(c checkout, worktree tree.Path, work []tree.Edit, message string) oid {
	gitDir := r.realPath(strings.TrimSuffix(c.worktree, "/"))
	config, err := readUserConfig(r.ctx, gitDir)
	r.fail(err)
	old := r.files(c.to)
	nodes := r.trackable(c, worktree, work, old, config)
	files := r.hashFiles(c, worktree, nodes, config)
	index := r.head.index(c.worktree)
	for p, v := range files {
		if config["core.filemode"] == "false" && v.regular() {
			if v.mode = modeFile; old[p].regular() {
				v.mode = old[p].mode
			}
			files[p] = v
		}
	}
	for _, p := range c.staged {
		if entries := index[p]; len(entries) == 1 && entries[0].mode == modeGitlink {
			files[p] = entries[0].version
		}
	}
	maps.DeleteFunc(files, func(p string, v version) bool { return old[p] == v })
	if len(files) == 0 || r.err != nil {
		return c.to
	}
	commit := "tree " + string(r.rootTree(c.to, files)) + "\n"
	if c.to != "" {
		commit += "parent " + string(c.to) + "\n"
	}
	for _, role := range []string{"author", "committer"} {
		ident, err := askUser(r.ctx, gitDir, "var", "GIT_"+strings.ToUpper(role)+"_IDENT")
		if refused(err) {
			err = hint.New("git does not know your name and email address", "set user.name and user.email with `git config`")
		}
		r.fail(err)
		commit += role + " " + ident
	}
	return r.store("commit", []byte(commit+"\n"+strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))+"\n"))
}

// trackable returns what `git add -A` would take of work, by relative path.
func (r *review) trackable(c checkout, worktree tree.Path, work []tree.Edit, old map[string]version, config userConfig) map[string]tree.Node {
	ignore := Ignored(r.Head, worktree)
	ignore.global = parseRules(string(config.file("core.excludesfile", "ignore")), worktree)
	index := r.head.index(c.worktree)
	nested := map[tree.Path]bool{worktree: false}
	var inNested func(dir tree.Path) bool
	inNested = func(dir tree.Path) bool {
		if _, ok := nested[dir]; !ok {
			n, err := r.Head.Stat(dir.Join(".git"))
			r.fail(err)
			nested[dir] = n.Exists() || inNested(dir.Dir())
		}
		return nested[dir]
	}
	nodes := map[string]tree.Node{}
	for _, e := range work {
		if !e.Path.Below(worktree) {
			r.entry.Skipped = append(r.entry.Skipped, e.Path)
			continue
		}
		rel := e.Path.Rel(worktree)
		_, ignored := ignore.Top(e.Path, e.New.IsDir())
		tracked := old[rel] != version{} || index[rel] != nil
		storable := e.New.Kind == tree.File || e.New.Kind == tree.Symlink
		switch {
		case strings.Contains(strings.ToLower("/"+rel+"/"), "/.git/"), !tracked && (ignored || inNested(e.Path.Dir())):
			r.entry.Skipped = append(r.entry.Skipped, e.Path)
		case storable:
			nodes[rel] = e.New
		case e.New.IsDir() && old[rel].mode == modeGitlink:
		case tracked:
			nodes[rel] = tree.Node{}
		case !e.New.IsDir() && !e.Old.IsDir():
			r.entry.Skipped = append(r.entry.Skipped, e.Path)
		}
	}
	return nodes
}

// hashFiles plans a blob for each node, with git's built-in conversions. It uses a repository that
// borrows no objects, since this one is written to.
func (r *review) hashFiles(c checkout, worktree tree.Path, nodes map[string]tree.Node, config userConfig) map[string]version {
	files := map[string]version{}
	s, err := newScratch(r.ctx, r.Scratch, r.format)
	if r.fail(err); r.repo() == nil {
		return files
	}
	var paths []string
	dirs := map[tree.Path]bool{}
	for _, rel := range slices.Sorted(maps.Keys(nodes)) {
		switch n := nodes[rel]; n.Kind {
		case tree.Symlink:
			files[rel] = version{modeSymlink, r.store("blob", []byte(n.Target))}
		case tree.File:
			paths = append(paths, rel)
			for dir := worktree.Join(rel); dir != worktree; {
				dir = dir.Dir()
				dirs[dir] = true
			}
		default:
			files[rel] = version{}
		}
	}
	for dir := range dirs {
		p := dir.Join(".gitattributes")
		n, err := r.Head.Stat(p)
		if r.fail(err); n.Kind == tree.File {
			r.fail(s.copy("work/"+p.Rel(worktree), n))
		}
	}
	r.fail(s.adoptAttributes(config, r.realPath(".")))
	filters, err := s.attributes(s.dir.Join("work"), paths, "filter")
	r.fail(err)
	var input strings.Builder
	var plain []string
	for _, rel := range paths {
		n := nodes[rel]
		if r.hasCleanFilter(config, filters[rel]) {
			files[rel] = version{modeOf(n), r.filteredBlob(c, rel, n, filters[rel], config)}
			continue
		}
		if path.Base(rel) != ".gitattributes" {
			r.fail(s.copy("work/"+rel, n))
		}
		plain = append(plain, rel)
		input.WriteString(text.Quote(rel) + "\n")
	}
	if r.err != nil {
		return files
	}
	args := []string{"hash-object", "-w", "--stdin-paths"}
	if autocrlf := config["core.autocrlf"]; autocrlf != "" {
		args = append([]string{"-c", "core.autocrlf=" + autocrlf}, args...)
	}
	out, err := s.run(input.String(), args...)
	r.fail(err)
	for i, id := range strings.Fields(out) {
		files[plain[i]] = version{modeOf(nodes[plain[i]]), oid(id)}
	}
	r.adoptObjects(s.dir.Join("git"))
	r.fail(r.git.borrow(s.dir.Join("git/objects")))
	return files
}

// editTree stores the trees that result from changes to a commit, and returns the top one, or ""
// if it is empty.
func (r *review) editTree(commit oid, changes map[string]version) oid {
	children := map[string]map[string]version{}
	r.query(func(s *scratch) error {
		all, err := s.listTree(commit, "-r", "-t")
		for p, v := range all {
			dir := p[:strings.LastIndexByte(p, '/')+1]
			if children[dir] == nil {
				children[dir] = map[string]version{}
			}
			children[dir][p[len(dir):]] = v
		}
		return err
	})
	return r.storeTree("", children, changes)
}

func (r *review) storeTree(dir string, children map[string]map[string]version, changes map[string]version) oid {
	entries := map[string]version{}
	maps.Copy(entries, children[dir])
	below := map[string]map[string]version{}
	for p, v := range changes {
		name, rest, deeper := strings.Cut(p, "/")
		if !deeper {
			entries[name] = v
			continue
		}
		if below[name] == nil {
			below[name] = map[string]version{}
		}
		below[name][rest] = v
	}
	for name, changes := range below {
		if v := entries[name]; v.mode != modeTree && v != children[dir][name] && v.id != "" {
			continue // a file took the directory's place
		}
		if id := r.storeTree(dir+name+"/", children, changes); id != "" {
			entries[name] = version{modeTree, id}
		} else {
			delete(entries, name)
		}
	}
	// Git sorts a directory as if its name ended in a slash.
	sorted := map[string]string{}
	for name, v := range entries {
		if v.mode == modeTree {
			sorted[name+"/"] = name
		} else if v.id != "" {
			sorted[name] = name
		}
	}
	if len(sorted) == 0 {
		return ""
	}
	var content []byte
	for _, key := range slices.Sorted(maps.Keys(sorted)) {
		v := entries[sorted[key]]
		content = append(fmt.Appendf(content, "%o %s\x00", v.mode, sorted[key]), v.id.raw()...)
	}
	return r.store("tree", content)
}
