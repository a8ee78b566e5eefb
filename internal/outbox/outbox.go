// Package outbox holds a session's pushes until the user sends them, and fetches for it. Inside, git takes the real
// repository's remotes to a remote helper. That asks a Service outside, which runs the user's own git.
package outbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// A Push is the update of one ref of a remote. Its field names are stored, and its texts come from the session.
type Push struct {
	// Remote is a name in the real repository. Place is where that led, without any password.
	Remote, Place string
	Ref           string
	// Old is what the remote had, and is "" for a new ref. New is "" for a deletion.
	Old, New string
	// Force means that New does not build on Old.
	Force bool
	// Atomic means that it is sent along with the others that have the same Time, or not at all.
	Atomic bool
	// Options are those of `git push -o`.
	Options []string
	// Commits are the newest of those that the remote lacks, newest first, and Count is how many there are.
	Commits []Commit
	Count   int
	// Bases are the commits that those build on.
	Bases []string
	Time  time.Time

	// Rewrites are the commits that a commit or a refresh has put in New's place, oldest first. Each is stored before
	// it is made, so it may not exist. One is "" if nothing was left.
	Rewrites []string
	// Attempt is stored before it is sent, and stays while the outcome is not known.
	Attempt *Attempt
	// Failure says why the last attempt failed, or is "".
	Failure string
}

// A Commit is one line of a push's history.
type Commit struct{ ID, Subject string }

// An Attempt is a sending of Commit, which is "" for a deletion.
type Attempt struct{ Commit string }

// ID changes whenever the session pushes something else to the ref.
func (p Push) ID() string {
	identity := fmt.Appendf(nil, "%q %q %t", []string{p.Remote, p.Place, p.Ref, p.Old, p.New}, p.Options, p.Force)
	return fmt.Sprintf("%.6x", sha256.Sum256(identity))
}

func (p Push) mayDestroy() bool { return p.Force || p.New == "" }

func (p Push) hasSameTarget(other Push) bool { return p.Remote == other.Remote && p.Ref == other.Ref }

// trackingRef returns "" for a push to anything but a branch.
func (p Push) trackingRef() string {
	if branch, isBranch := strings.CutPrefix(p.Ref, "refs/heads/"); isBranch {
		return trackingPrefix(p.Remote) + branch
	}
	return ""
}

// Label names a push as "feat to origin".
func (p Push) Label() string { return strings.TrimPrefix(p.Ref, "refs/heads/") + " to " + p.Remote }

// Contents is all that a session's outbox holds. Its field names are stored.
type Contents struct {
	Held []Push
	// Tracking lists the tracking refs that a held push has ever moved in the session. They never land: the real
	// ones move when a push is sent.
	Tracking []string
	// Unsent has, by tracking ref, what held pushes have put there since the last one that was sent.
	Unsent map[string]Unsent
	// Sent has the pushes that have left, each with its Time.
	Sent []Push
}

// Unsent lists commits that a tracking ref has had, and its remote has not. Its field names are stored.
type Unsent struct {
	Commits []string
	// Old is what the remote had at the last of those pushes, or "".
	Old string
}

// A Box is the path of a session's outbox, which need not exist.
type Box string

var format = store.Format[Contents]{Name: "outbox", Version: 1}

// Read waits for no lock.
func (b Box) Read() (Contents, error) {
	c, err := format.Read(string(b))
	if errors.Is(err, fs.ErrNotExist) {
		return Contents{}, nil
	}
	return c, err
}

// HoldsAny reports whether a push is held, or may be because the outbox cannot be read.
func (b Box) HoldsAny() bool {
	c, err := b.Read()
	return err != nil || len(c.Held) > 0
}

func (b Box) update(change func(*Contents) error) error {
	lock, err := store.Lock(context.Background(), string(b)+".lock", nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	c, err := b.Read()
	if err == nil {
		err = change(&c)
	}
	if err != nil {
		return err
	}
	return format.WriteDurably(string(b), c)
}

var errNotHeld = errors.New("it has been dropped or replaced meanwhile")

// updatePush changes the held push with an ID.
func (b Box) updatePush(id string, change func(*Push)) error {
	return b.update(func(c *Contents) error {
		if i := slices.IndexFunc(c.Held, func(p Push) bool { return p.ID() == id }); i >= 0 {
			change(&c.Held[i])
			return nil
		}
		return errNotHeld
	})
}

// Drop removes the held pushes with some IDs.
func (b Box) Drop(ids ...string) error {
	return b.update(func(c *Contents) error {
		c.Held = slices.DeleteFunc(c.Held, func(p Push) bool { return slices.Contains(ids, p.ID()) })
		return nil
	})
}

// DropAll removes every held push.
func (b Box) DropAll() error {
	if !b.HoldsAny() {
		return nil
	}
	return b.update(func(c *Contents) error { c.Held = nil; return nil })
}

// NoteRewrites takes maps from commits to those that are about to replace them, in the order in which they apply.
func (b Box) NoteRewrites(steps ...map[string]string) error {
	if !b.HoldsAny() {
		return nil
	}
	return b.update(func(c *Contents) error {
		for i := range c.Held {
			for _, commit := range append([]string{c.Held[i].New}, c.Held[i].Rewrites...) {
				c.Held[i].noteRewrite(commit, steps)
			}
		}
		return nil
	})
}

func (p *Push) noteRewrite(commit string, steps []map[string]string) {
	next := commit
	for _, step := range steps {
		if replacement, isReplaced := step[next]; isReplaced {
			next = replacement
		}
		if slices.Contains(p.Bases, next) {
			next = ""
		}
	}
	if next != commit {
		p.Rewrites = append(slices.DeleteFunc(p.Rewrites, func(known string) bool { return known == next }), next)
	}
}

// ForkTo starts the outbox of a fork, which has the session's tracking refs and none of its pushes.
func (b Box) ForkTo(fork Box) error {
	c, err := b.Read()
	if err != nil || len(c.Tracking) == 0 {
		return err
	}
	return format.WriteDurably(string(fork), Contents{Tracking: c.Tracking, Unsent: c.Unsent})
}
