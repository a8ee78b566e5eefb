package gitrepo

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// commitWork stores a commit that holds the edits in work, on top of c.to, and returns it. It returns c.to
// if the edits change nothing that git tracks.
func (b *branchBuilder) commitWork(c worktreeChange, worktree tree.Path, work Work) oid {
	gitDir := b.realPath(strings.TrimSuffix(c.worktree, "/"))
	config, err := readUserConfig(b.ctx, gitDir)
	b.fail(err)
	old := b.objects.filesOf(c.to)
	nodes, skipped := b.trackableFiles(c, worktree, work.Edits, old, config)
	b.skipped = skipped
	files := b.hashFiles(c, worktree, nodes, config)
	if work.Whole {
		maps.Copy(files, b.restoredFiles(c, worktree, work.Edits, old, config))
	}
	index := b.head.index(c.worktree)
	config.applyFileMode(files, old)
	for _, p := range c.staged {
		if entries := index[p]; len(entries) == 1 && entries[0].mode == modeGitlink {
			files[p] = entries[0].fileVersion
		}
	}
	maps.DeleteFunc(files, func(p string, v fileVersion) bool { return old[p] == v })
	if len(files) == 0 || b.err != nil {
		return c.to
	}
	return b.storeCommit(gitDir, b.writer.storeRootTree(c.to, files), c.to, work.Message)
}

// applyFileMode gives files the modes that they have in old, if git is told not to trust the work tree's.
func (c userConfig) applyFileMode(files, old map[string]fileVersion) {
	for p, v := range files {
		if c.isOff("core.filemode") && v.regular() {
			v.mode = modeFile
			if old[p].regular() {
				v.mode = old[p].mode
			}
			files[p] = v
		}
	}
}

// storeCommit stores a commit under the identity that the user has in the worktree of gitDir.
func (b *branchBuilder) storeCommit(gitDir tree.Path, root, parent oid, message string) oid {
	commit := "tree " + string(root) + "\n"
	if parent != "" {
		commit += "parent " + string(parent) + "\n"
	}
	for _, role := range []string{"author", "committer"} {
		ident, err := queryRealRepo(b.ctx, gitDir, "var", "GIT_"+strings.ToUpper(role)+"_IDENT")
		if isGitError(err) {
			err = hint.New("git does not know your name and email address", "set user.name and user.email with `git config`")
		}
		b.fail(err)
		commit += role + " " + ident
	}
	config, err := readUserConfig(b.ctx, gitDir)
	b.fail(err)
	// As in git, the message is taken to be in that encoding already.
	if encoding := strings.Fields(config["i18n.commitencoding"]); len(encoding) == 1 && !strings.EqualFold(encoding[0], "utf-8") {
		commit += "encoding " + encoding[0] + "\n"
	}
	return b.writer.store("commit", []byte(commit+"\n"+strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))+"\n"))
}

// subjectOf returns the first line of a commit's message.
func subjectOf(message string) string {
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimSpace(subject)
}

// trackableFiles returns the files of work that `git add -A` would stage, by relative path, and the paths
// that it would skip. The zero Node stands for a deletion. old holds the files of the parent commit.
func (b *branchBuilder) trackableFiles(c worktreeChange, worktree tree.Path, work []tree.Edit, old map[string]fileVersion, config userConfig) (nodes map[string]tree.Node, skipped []tree.Path) {
	ignore := Ignored(b.Head, worktree)
	ignore.addUserRules(config)
	index := b.head.index(c.worktree)
	nested := map[tree.Path]bool{worktree: false}
	var inNested func(dir tree.Path) bool
	inNested = func(dir tree.Path) bool {
		if _, ok := nested[dir]; !ok {
			n, err := b.Head.Stat(dir.Join(".git"))
			b.fail(err)
			nested[dir] = n.Exists() || inNested(dir.Dir())
		}
		return nested[dir]
	}
	nodes = map[string]tree.Node{}
	for _, e := range work {
		if !e.Path.Below(worktree) {
			skipped = append(skipped, e.Path)
			continue
		}
		rel := e.Path.Rel(worktree)
		_, ignored := ignore.Top(e.Path, e.New.IsDir())
		_, committed := b.committed[rel]
		// A switch removes the files that only the user's branch tracks.
		leftOnUsersBranch := c.head.from != c.head.to && b.live.index(c.worktree)[rel] != nil
		deletionCommitted := (committed || leftOnUsersBranch) && !e.New.Exists()
		tracked := old[rel] != fileVersion{} || index[rel] != nil || deletionCommitted
		storable := e.New.Kind == tree.File || e.New.Kind == tree.Symlink
		inGitDir := strings.Contains(strings.ToLower("/"+rel+"/"), "/.git/")
		switch {
		case inGitDir, index.ignoresWorkTree(rel), !tracked && (ignored || inNested(e.Path.Dir())):
			skipped = append(skipped, e.Path)
		case storable:
			nodes[rel] = e.New
		case e.New.IsDir() && old[rel].mode == modeGitlink:
			// The directory of a submodule keeps the entry that it has.
		case tracked:
			nodes[rel] = tree.Node{}
		case !e.New.IsDir() && !e.Old.IsDir():
			skipped = append(skipped, e.Path)
		}
	}
	return nodes, skipped
}

// hashFiles plans a blob for each node, with git's built-in conversions. Git writes the blobs in a
// temporary repository of their own, because a repository that borrows objects must only be read.
func (b *branchBuilder) hashFiles(c worktreeChange, worktree tree.Path, nodes map[string]tree.Node, config userConfig) map[string]fileVersion {
	files := map[string]fileVersion{}
	temp, err := newTempRepo(b.ctx, b.TempDir, b.format)
	if b.fail(err); b.objects.openRepo() == nil {
		return files
	}
	var paths []string
	dirs := map[tree.Path]bool{}
	for _, rel := range slices.Sorted(maps.Keys(nodes)) {
		switch n := nodes[rel]; n.Kind {
		case tree.Symlink:
			files[rel] = fileVersion{modeSymlink, b.writer.store("blob", []byte(n.Target))}
		case tree.File:
			paths = append(paths, rel)
			for dir := worktree.Join(rel); dir != worktree; {
				dir = dir.Dir()
				dirs[dir] = true
			}
		default:
			files[rel] = fileVersion{}
		}
	}
	for dir := range dirs {
		p := dir.Join(".gitattributes")
		n, err := b.Head.Stat(p)
		if b.fail(err); n.Kind == tree.File {
			b.fail(temp.copy("work/"+p.Rel(worktree), n))
		}
	}
	b.fail(temp.copyUserAttributes(config, b.realPath(".")))
	filters, err := temp.attributes(temp.dir.Join("work"), paths, "filter")
	b.fail(err)
	var input strings.Builder
	var plain []string
	for _, rel := range paths {
		n := nodes[rel]
		if b.hasCleanFilter(config, filters[rel]) {
			files[rel] = fileVersion{modeOf(n), b.filteredBlob(c, rel, n, filters[rel], config)}
			continue
		}
		if path.Base(rel) != ".gitattributes" {
			b.fail(temp.copy("work/"+rel, n))
		}
		plain = append(plain, rel)
		input.WriteString(text.Quote(rel) + "\n")
	}
	if b.err != nil {
		return files
	}
	args := []string{"hash-object", "-w", "--stdin-paths"}
	if autocrlf := config["core.autocrlf"]; autocrlf != "" {
		args = append([]string{"-c", "core.autocrlf=" + autocrlf}, args...)
	}
	out, err := temp.run(input.String(), args...)
	b.fail(err)
	for i, id := range strings.Fields(out) {
		files[plain[i]] = fileVersion{modeOf(nodes[plain[i]]), oid(id)}
	}
	b.writer.addObjectsFrom(temp.dir.Join("git"))
	b.fail(b.objects.git.borrow(temp.dir.Join("git/objects")))
	return files
}
