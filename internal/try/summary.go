package try

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// An item is a line of the summary.
type item struct {
	path tree.Path
	*session.Change
}

func (it item) String() string {
	what := "modified"
	switch before, after := it.Before(), it.After(); {
	case it.IsRepository():
		what = string(it.Status)
	case !after.Exists():
		what = "deleted"
	case after.IsDir() && !before.Exists():
		what = "created dir"
	case after.IsDir() && !before.IsDir():
		what = "replaced with dir"
	case after.Kind == tree.Symlink:
		what = "symlink"
	case !before.Exists():
		what = "added"
	}
	return fmt.Sprintf("%s (%s)", text.Escape(string(it.path)), what)
}

func (it item) removesDir() bool { return it.Before().IsDir() && !it.After().IsDir() }

// A summary is a sandbox's changes at one moment.
type summary struct {
	review *session.Review
	// all has every change, in the order of tree.Path.Compare. shown has the lines that are printed.
	all, shown []item
}

func (t *try) summarise(ctx context.Context, b *sandbox) (sum summary, err error) {
	if b.s == nil {
		return sum, nil
	}
	if sum.review, err = b.s.Review(ctx); err != nil {
		return sum, err
	}
	sum.all = b.items(sum.review)
	shown, err := b.withoutLower(ctx, sum.all)
	if err == nil {
		shown, err = grep(ctx, shown, t.include)
	}
	if err == nil {
		shown, err = grep(ctx, shown, t.exclude, "-v")
	}
	sum.shown = foldRemovedDirs(sum.all, shown)
	return sum, err
}

func (b *sandbox) items(r *session.Review) (items []item) {
	for _, c := range r.WithoutRenames().WithDirectories().Changes {
		items = append(items, item{tree.Path(b.absolute(c.Path)), c})
	}
	slices.SortFunc(items, func(a, b item) int { return a.path.Compare(b.path) })
	return items
}

func pathSet(items []item) map[tree.Path]bool {
	set := make(map[tree.Path]bool, len(items))
	for _, it := range items {
		set[it.path] = true
	}
	return set
}

// withoutLower leaves out the items that have not changed since the lower sandboxes supplied them.
func (b *sandbox) withoutLower(ctx context.Context, items []item) ([]item, error) {
	if !b.layered {
		return items, nil
	}
	since, err := session.Compare(ctx, session.Moment{Session: b.s, Checkpoint: lowerCheckpoint}, session.Moment{Session: b.s})
	if err != nil {
		return nil, err
	}
	own := pathSet(b.items(since))
	// Compare leaves out repositories, so a repository always stays in the list in case it has changed.
	return slices.DeleteFunc(slices.Clone(items), func(it item) bool { return !own[it.path] && !it.IsRepository() }), nil
}

// grep keeps the items whose paths grep prints. It runs the real program because try documents the
// patterns as grep's, and no library reads that syntax.
func grep(ctx context.Context, items []item, patterns []string, flags ...string) ([]item, error) {
	if len(patterns) == 0 {
		return items, nil
	}
	var in, stderr strings.Builder
	for _, it := range items {
		in.WriteString(string(it.path) + "\x00")
	}
	for _, pattern := range patterns {
		flags = append(flags, "-e", pattern)
	}
	cmd := exec.CommandContext(ctx, "grep", append(flags, "-az")...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(in.String()), &stderr
	out, err := cmd.Output()
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		return nil, hint.With(fmt.Errorf("%s (%w)", strings.TrimSpace(stderr.String()), err), "-E and -I take grep's basic regular expressions")
	}
	matched := map[tree.Path]bool{}
	for path := range strings.SplitSeq(string(out), "\x00") {
		matched[tree.Path(path)] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(it item) bool { return !matched[it.path] }), nil
}

// foldRemovedDirs lets the line of a removed directory stand for everything that was in the directory. If
// some of its contents are not shown, a commit must keep the directory, so the directory gets no line.
func foldRemovedDirs(all, shown []item) (folded []item) {
	isShown, stays := pathSet(shown), map[tree.Path]bool{}
	for _, it := range all {
		for dir := it.path.Dir(); !isShown[it.path] && !stays[dir]; dir = dir.Dir() {
			stays[dir] = true
		}
	}
	for _, it := range shown {
		last := len(folded) - 1
		coveredByLastLine := last >= 0 && folded[last].removesDir() && it.path.Below(folded[last].path)
		dirMustStay := it.removesDir() && stays[it.path]
		if !coveredByLastLine && !dirMustStay {
			folded = append(folded, it)
		}
	}
	return folded
}

func (s summary) print(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "\nChanges detected in the following files:\n\n")
	for _, it := range s.shown {
		fmt.Fprintln(out, it)
	}
	return out.Flush()
}

// picks returns the changes that some lines of the summary stand for.
func (s summary) picks(lines []item) (picks []session.Pick) {
	chosen, removed := pathSet(lines), tree.Path("")
	for _, it := range s.all {
		below := removed != "" && it.path.Below(removed)
		if below || chosen[it.path] {
			picks = append(picks, session.Pick{Path: it.Path, Fingerprint: it.Fingerprint()})
		}
		if !below && chosen[it.path] && it.removesDir() {
			removed = it.path
		}
	}
	return picks
}
