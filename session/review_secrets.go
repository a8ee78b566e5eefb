package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/risk"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

const (
	// maxSearchedNoise is how many bytes of ignored files are searched for secrets, and maxSearchedHistory how many
	// of a repository's new commits.
	maxSearchedNoise, maxSearchedHistory = 64 << 20, 256 << 20
	// maxSearchedBlobs bounds the files of commits too, since git is asked for each.
	maxSearchedBlobs = 20_000
)

// flagSecrets flags the files that gain a value from a hidden file, a token or a .env of the workspace. It leaves
// r.secrets nil if there is no such value, or no change that could hold one.
func (r *Review) flagSecrets(ctx context.Context, h *head.Head) error {
	files, room := []*Change{}, int64(maxSearchedNoise)
	var paths []tree.Path
	for _, c := range r.Changes {
		if c.Scratch || !c.After().Exists() || risk.IsInstalled(c.file.Path) {
			continue
		}
		if c.Fold == "" {
			files, paths = append(files, c), append(paths, c.file.Path)
		} else if size := max(c.After().Size, 16<<10); size <= room { // Opening a file costs as much as reading that much.
			files, room = append(files, c), room-size
		}
	}
	if len(files) == 0 && !slices.ContainsFunc(r.Changes, (*Change).IsRepository) {
		return nil
	}
	withheld := h.Meta().Policy.Withheld
	secrets := risk.NewSecrets(h.Workspace.Root, h.Meta().Home, withheld.Prints)
	secrets.AddEnvFiles(paths, tree.Live(), surveyed{nothing{}, r.survey.Pairs})
	secrets.AddHidden(withheld.Paths)
	if !secrets.Seal() {
		return nil
	}
	r.secrets = secrets
	return tree.Spread(ctx, len(files), func(from, to int) error {
		for _, c := range files[from:to] {
			c.flagSecret(secrets, c.file.Path)
		}
		return nil
	})
}

// nothing is a tree with no files.
type nothing struct{}

func (nothing) Stat(tree.Path) (tree.Node, error) { return tree.Node{}, nil }
func (nothing) List(tree.Path) ([]string, error)  { return nil, nil }

// flagSecret flags a file that gains a secret, other than one from the file at own. secrets may be nil.
func (c *Change) flagSecret(secrets *risk.Secrets, own tree.Path) {
	if secrets == nil {
		return
	}
	before := c.Before()
	if c.from != nil && secrets.IsOrigin(c.from.Path) {
		before = tree.Node{} // Under another name, the file may no longer be ignored.
	}
	if reason := secrets.Added(before, c.After(), own); reason != "" {
		c.Flags, c.Section = append(c.Flags, reason), min(c.Section, SectionFlagged)
	}
}

// secretsInCommits returns the flags of a repository whose new commits have a secret in a file or a message. One
// that a later commit removes again is still in the history.
func (r *Review) secretsInCommits(ctx context.Context, repo *Change, commits []*gitrepo.Commit) (flags []string) {
	if r.secrets == nil || len(commits) == 0 {
		return nil
	}
	contents, root := repo.repo.NewCommits.Contents(), workTreeOf(r.workspace, repo)
	defer contents.Close()
	complete := repo.repo.NewCommits.AddMessages(ctx, commits) == nil
	room, blobs := int64(maxSearchedHistory), maxSearchedBlobs
	for _, c := range commits {
		if reason := r.secrets.Added(tree.Node{}, tree.Node{}.WithBytes([]byte(c.Message)), ""); reason != "" {
			flags = append(flags, fmt.Sprintf("the message of commit %.7s: %s", c.ID, reason))
		}
		for _, f := range c.Files {
			after := f.After.Node(contents)
			if after.Size > room || blobs == 0 || ctx.Err() != nil {
				complete = false
				continue
			}
			room, blobs = room-after.Size, blobs-1
			// Even the file that a secret is from must not be committed, so no path is exempt.
			if reason := r.secrets.Added(f.Before.Node(contents), after, ""); reason != "" {
				flags = append(flags, fmt.Sprintf("%s in commit %.7s: %s", text.Quote(r.workspace.DisplayPath(root.Join(f.Path))), c.ID, reason))
			}
		}
	}
	repo.holdsSecrets = len(flags) > 0
	if rest := len(flags) - maxPathsForReason; rest > 0 {
		flags = append(flags[:maxPathsForReason], text.Count(rest, "more path")+" in commits: holds a secret")
	}
	if !complete {
		flags = append(flags, "not all of its commits were searched for secrets")
	}
	return flags
}
