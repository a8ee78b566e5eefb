package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/bisect"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
)

const (
	maxBisectJobs = 64
	// keptOutput is how much of the end of a check's output is kept.
	keptOutput = 4096
)

// BisectOptions describe a search for the changes that make a check fail.
type BisectOptions struct {
	// Check runs on what the workspace would be after committing some of the changes. Its streams are not used.
	Check Command
	// Picks, unless nil, are the only changes to try. The checkpoints are then not searched.
	Picks []Pick
	// Jobs is how many checks run at once, from 1 to 64.
	Jobs int
	// Notify is told, a line at a time, of each check that ends. It may be nil, and is called from any goroutine.
	Notify func(message string)
}

// A BisectOutcome says how a search ended.
type BisectOutcome string

// The outcomes.
const (
	BisectFound        BisectOutcome = "found"
	BisectPasses       BisectOutcome = "passes-with-all"
	BisectFailsAlready BisectOutcome = "fails-without-any"
)

// A Bisection is the result of a search.
type Bisection struct {
	Outcome BisectOutcome
	// Checkpoint is the first that fails. It has no Name if the checkpoints were not searched, or if none fails.
	Checkpoint Checkpoint
	// Culprits fail together, and pass without any one of them. They are sorted by path and hunk.
	Culprits []Culprit
	// Hunks counts the hunks and whole changes that were searched, and Runs the checks that it took.
	Hunks, Runs int
	// Output is the end of what the last check that failed has printed.
	Output []byte
}

// A Culprit is a hunk, or a change that has none.
type Culprit struct {
	// Path is that of a Change, or a directory that is the Fold of several.
	Path string
	// Hunk counts as in a Hunk, within the Part if the change was picked in part. It is 0 for a whole change.
	Hunk int
	// The hunk, with its context, replaces OldLines lines of the real file from OldStart on.
	OldStart, OldLines int
	// Patch is the hunk as a patch has it. For a whole change it has a line each for a new name and a new mode.
	Patch []byte
}

// Bisect finds the first checkpoint at which a check fails, and then hunks that make it fail. It works on a
// throwaway fork, so the session may go on running, and changes nothing.
func (s *Session) Bisect(ctx context.Context, opts BisectOptions) (result *Bisection, err error) {
	if len(opts.Check.Args) == 0 {
		return nil, hint.New("there is no check to bisect with", "give one, as in --check 'make test'")
	} else if opts.Jobs < 1 || opts.Jobs > maxBisectJobs {
		return nil, hint.New(fmt.Sprintf("a bisect runs 1 to %d checks at once", maxBisectJobs), "give another number of jobs")
	}
	if opts.Picks != nil {
		if err := checkPicksAreCurrent(ctx, s, opts.Picks); err != nil {
			return nil, err
		}
	}
	fork, err := s.fork(ctx, head.Throwaway, "")
	if err != nil {
		return nil, err
	}
	defer fork.Close()
	defer func() { err = cmp.Or(err, fork.Drop(context.WithoutCancel(ctx))) }()
	b := &bisector{BisectOptions: opts, fork: fork}
	switch err := b.search(ctx); {
	case errors.Is(err, bisect.ErrUnsteady):
		return nil, hint.With(err, "if its runs get in each other's way, as over a port, run one at a time with --jobs 1")
	case errors.Is(err, ErrStale):
		return nil, hint.OfKind(ErrStale, "you changed one of the session's files during the bisect", "run it again")
	case err != nil:
		return nil, err
	}
	return &b.result, nil
}

func checkPicksAreCurrent(ctx context.Context, s *Session, picks []Pick) error {
	r, err := s.Review(ctx)
	if err == nil {
		_, err = r.choose(Picked(picks...))
	}
	return err
}

// A bisector holds the state of one call to Bisect.
type bisector struct {
	BisectOptions
	fork *Session
	// mu guards the result's Runs and Output while checks run.
	mu     sync.Mutex
	result Bisection
}

func (b *bisector) search(ctx context.Context) error {
	work, supporting, err := suspectsOf(ctx, b.fork, b.Picks)
	if err != nil {
		return err
	}
	b.result.Outcome, b.result.Hunks = BisectPasses, len(work)+len(supporting)
	if fails, err := b.failsWith(ctx, "all changes", slices.Concat(work, supporting)); !fails || err != nil {
		return err
	}
	b.result.Outcome = BisectFailsAlready
	if fails, err := b.failsWith(ctx, "no changes", nil); fails || err != nil {
		return err
	}
	b.result.Outcome = BisectFound
	if b.Picks == nil {
		if err := b.searchCheckpoints(ctx); err != nil {
			return err
		}
	}
	// The hunks may need the installed packages, so those stay in place unless they fail by themselves.
	blameSupporting := len(work) == 0
	if !blameSupporting && len(supporting) > 0 {
		if blameSupporting, err = b.failsWith(ctx, "only the ignored files, caches and repositories", supporting); err != nil {
			return err
		}
	}
	if blameSupporting {
		return b.searchAmong(ctx, supporting, nil)
	}
	return b.searchAmong(ctx, work, supporting)
}

func (b *bisector) searchCheckpoints(ctx context.Context) error {
	checkpoints, err := b.fork.Checkpoints(ctx)
	if err != nil {
		return err
	}
	// The first checkpoint has no changes, and so passes. The present comes after the last.
	first, err := bisect.First(ctx, len(checkpoints), b.Jobs, func(ctx context.Context, n int) (bool, error) {
		return b.fails(ctx, "checkpoint "+checkpoints[n].Name, CommitOptions{At: checkpoints[n].Name, OnConflict: Skip})
	})
	if err == nil && first < len(checkpoints) {
		b.result.Checkpoint = checkpoints[first]
	}
	return err
}

// searchAmong finds the culprits among suspects, with the changes of given always in place.
func (b *bisector) searchAmong(ctx context.Context, suspects, given []suspect) error {
	numbers, err := bisect.Culprits(ctx, len(suspects), b.Jobs, func(ctx context.Context, numbers []int) (bool, error) {
		tried := slices.Clone(given)
		for _, n := range numbers {
			tried = append(tried, suspects[n])
		}
		return b.failsWith(ctx, fmt.Sprintf("%d of %s", len(numbers), text.Count(len(suspects), "hunk")), tried)
	})
	for _, n := range numbers {
		b.result.Culprits = append(b.result.Culprits, suspects[n].culprit())
	}
	slices.SortFunc(b.result.Culprits, func(a, b Culprit) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Hunk-b.Hunk) })
	return err
}

func (b *bisector) failsWith(ctx context.Context, what string, suspects []suspect) (bool, error) {
	return b.fails(ctx, what, CommitOptions{Selection: Picked(picksOf(suspects)...)})
}

// fails runs the check on what a commit with opts would leave. what names that state for the user.
func (b *bisector) fails(ctx context.Context, what string, opts CommitOptions) (bool, error) {
	output, err := os.CreateTemp("", "wouldbe-check-")
	if err != nil {
		return false, err
	}
	defer output.Close()
	if err := os.Remove(output.Name()); err != nil {
		return false, err
	}
	opts.Check, opts.AcceptUnsynced = b.Check, true
	opts.Check.Stdin, opts.Check.Stdout, opts.Check.Stderr = nil, output, output
	err = b.fork.Check(ctx, opts)
	failed := errors.Is(err, ErrCheckFailed)
	if ctx.Err() != nil || err != nil && !failed {
		return false, cmp.Or(context.Cause(ctx), err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.result.Runs++
	verdict := "passes"
	if failed {
		verdict, b.result.Output = "fails", endOf(output)
	}
	if b.Notify != nil {
		b.Notify(fmt.Sprintf("check %d %s with %s", b.result.Runs, verdict, what))
	}
	return failed, nil
}

// endOf returns what can be read of the end of a file.
func endOf(file *os.File) []byte {
	size, _ := file.Seek(0, io.SeekEnd)
	end, _ := io.ReadAll(io.NewSectionReader(file, max(size-keptOutput, 0), keptOutput))
	return end
}
