package gitrepo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Commit is one of the NewCommits. Its strings are untrusted.
type Commit struct {
	ID      string
	Parents []string
	// Refs point at the commit, and On is one ref whose history has it. They read as "branch main".
	Refs              []string
	On                string
	Author, Committer Signature
	Message           string
	// Files are what differs from the first parent.
	Files []FileChange
	// Incomplete means that Files is empty because the repository lacks a tree, as a partial clone may.
	Incomplete bool

	// fetched means that a remote-tracking branch has the commit.
	fetched bool
}

// A Signature says who wrote or committed something, and when. A date that is not valid is the zero Time.
type Signature struct {
	Name, Email string
	Time        time.Time
}

// Limits are how many commits Log returns, of those that a remote-tracking branch has and of the others.
type Limits struct{ Fetched, Own int }

// Log returns the newest commits within limits, and counts the rest. The oldest comes first, and no commit
// comes before its parents. The number of git processes does not depend on the number of commits.
func (n *NewCommits) Log(ctx context.Context, limits Limits) (commits []*Commit, folded int, err error) {
	git := n.git(ctx)
	graph, err := git.run(n.revisions(n.tips, nil), "rev-list", "--date-order", "--parents", "--ignore-missing", "--stdin")
	if err != nil {
		return nil, 0, err
	}
	var all []*Commit
	for line := range strings.Lines(graph) {
		ids := strings.Fields(line)
		all = append(all, &Commit{ID: ids[0], Parents: ids[1:]})
	}
	if err := n.addRefs(git, all); err != nil {
		return nil, 0, err
	}
	for _, c := range all {
		room := &limits.Own
		if c.fetched {
			room = &limits.Fetched
		}
		if *room > 0 {
			*room--
			commits = append(commits, c)
		}
	}
	if len(commits) == 0 {
		return nil, len(all), nil
	}
	slices.Reverse(commits)
	if err := git.addMessages(commits); err != nil {
		return nil, 0, err
	}
	return commits, len(all) - len(commits), git.addFiles(commits, againstFirstParent)
}

// addRefs says of each commit which tips lead to it.
func (n *NewCommits) addRefs(git *tempRepo, commits []*Commit) error {
	byID := make(map[string]*Commit, len(commits))
	for _, c := range commits {
		byID[c.ID] = c
	}
	var input strings.Builder
	for _, t := range n.tips {
		input.WriteString(string(t.id) + "^{commit}\n")
	}
	out, err := git.run(input.String(), "cat-file", "--buffer", "--batch-check=%(objectname)")
	// Git prints a line for each tip, also for a tag that leads to no commit.
	peeled := strings.Split(out, "\n")
	if err != nil || len(peeled) < len(n.tips) {
		return err
	}
	// A branch that was merged into another keeps its own commits, so first parents are followed first.
	for i, t := range n.tips {
		c := byID[peeled[i]]
		if c == nil {
			continue
		}
		c.Refs, c.fetched = append(c.Refs, t.label()), c.fetched || t.isRemote()
		for c != nil && c.On == "" {
			c.On, c = t.label(), byID[c.firstParent()]
		}
	}
	for _, c := range commits { // Children come before their parents.
		for _, id := range c.Parents {
			if parent := byID[id]; parent != nil {
				parent.On, parent.fetched = cmp.Or(parent.On, c.On), parent.fetched || c.fetched
			}
		}
	}
	return nil
}

func (c *Commit) firstParent() string {
	if len(c.Parents) == 0 {
		return ""
	}
	return c.Parents[0]
}

// addMessages reads the authors, committers and messages. Git converts them to UTF-8 if a commit names
// another encoding.
func (t *tempRepo) addMessages(commits []*Commit) error {
	const format, fieldsEach = "%an%x00%ae%x00%aI%x00%cn%x00%ce%x00%cI%x00%B", 7
	var input strings.Builder
	for _, c := range commits {
		input.WriteString(c.ID + "\n")
	}
	out, err := t.run(input.String(), "log", "-z", "--no-walk=unsorted", "--format="+format, "--stdin")
	if err != nil {
		return err
	}
	fields := splitAtNUL(out)
	if len(fields) != fieldsEach*len(commits) {
		return fmt.Errorf("git log printed %d fields for %s", len(fields), count(len(commits), "commit"))
	}
	signature := func(fields []string) Signature {
		when, _ := time.Parse(time.RFC3339, fields[2])
		return Signature{fields[0], fields[1], when}
	}
	for _, c := range commits {
		c.Author, c.Committer, c.Message = signature(fields), signature(fields[3:]), fields[6]
		fields = fields[fieldsEach:]
	}
	return nil
}

// Scan returns up to limit commits with only their IDs and Files, and reports whether there are more. It
// takes the session's own commits before fetched ones, and the newest of each. It is cheaper than Log, since
// it does not read all of a cloned history. Of a merge it lists the files that differ from every parent,
// and it pairs no renames. Among the session's own commits, and among the others, the oldest comes first.
func (n *NewCommits) Scan(ctx context.Context, limit int) (commits []*Commit, more bool, err error) {
	git := n.git(ctx)
	remote := slices.DeleteFunc(slices.Clone(n.tips), func(t tip) bool { return !t.isRemote() })
	own := slices.DeleteFunc(slices.Clone(n.tips), tip.isRemote)
	for _, tips := range []struct{ wanted, unwanted []tip }{{own, remote}, {remote, nil}} {
		if len(tips.wanted) == 0 || more {
			continue
		}
		room := limit - len(commits)
		out, err := git.run(n.revisions(tips.wanted, tips.unwanted), "rev-list", "--max-count="+strconv.Itoa(room+1), "--parents", "--ignore-missing", "--stdin")
		if err != nil {
			return nil, false, err
		}
		lines := slices.Collect(strings.Lines(out))
		more = len(lines) > room
		for _, line := range slices.Backward(lines[:min(len(lines), room)]) {
			ids := strings.Fields(line)
			commits = append(commits, &Commit{ID: ids[0], Parents: ids[1:]})
		}
	}
	return commits, more, git.addFiles(commits, againstEveryParent)
}

// AddMessages gives the commits that Scan returned their authors, committers and messages.
func (n *NewCommits) AddMessages(ctx context.Context, commits []*Commit) error {
	return n.git(ctx).addMessages(commits)
}
