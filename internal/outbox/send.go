package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// A Sender sends held pushes from the real repository.
type Sender struct {
	Repository Repository
	Box        Box
	// Import, unless nil, is for a commit that has not landed. It copies that from the session to the real repository.
	Import func(commit string) error
}

// An Outcome is what has become of one push.
type Outcome struct {
	Push Push
	// Commit is what the remote's ref is now. It differs from Push.New if the commits were rewritten.
	Commit string
	// Emptied means that none of its commits was left, so that it was dropped.
	Emptied bool
	// Err says why it is still held, if it is.
	Err error
}

// Send sends the pushes with some IDs, each by itself.
func (s Sender) Send(ctx context.Context, ids []string) (outcomes []Outcome, err error) {
	// The outbox's own lock is not held for this long, since the session must be able to push meanwhile.
	lock, err := store.Lock(ctx, string(s.Box)+".sending", nil)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	contents, err := s.Box.Read()
	remotes, remotesErr := s.Repository.Remotes(ctx)
	if err := errors.Join(err, remotesErr); err != nil {
		return nil, err
	}
	for _, p := range contents.Held {
		if !slices.Contains(ids, p.ID()) {
			continue
		}
		outcome := Outcome{Push: p}
		outcome.Err = s.send(ctx, remotes, &outcome)
		fault.Point("outbox: sent")
		if outcomes = append(outcomes, outcome); s.Box.record(outcome) != nil {
			return outcomes, fmt.Errorf("the outcome of the push of %s cannot be stored; the next send asks the remote", p.Label())
		}
	}
	return outcomes, nil
}

func (b Box) record(o Outcome) error {
	if o.Err != nil {
		return b.updatePush(o.Push.ID(), func(p *Push) { p.Attempt, p.Failure = o.Push.Attempt, o.Err.Error() })
	}
	return b.update(func(c *Contents) error {
		c.Held = slices.DeleteFunc(c.Held, func(p Push) bool { return p.ID() == o.Push.ID() })
		if o.Emptied {
			return nil
		}
		c.Sent = append(c.Sent, Push{Remote: o.Push.Remote, Ref: o.Push.Ref, Old: o.Push.Old, New: o.Commit, Time: time.Now()})
		return nil
	})
}

// send leaves o.Push.Attempt set only if the outcome is not known.
func (s Sender) send(ctx context.Context, remotes []Remote, o *Outcome) error {
	p := &o.Push
	i := slices.IndexFunc(remotes, func(r Remote) bool { return r.Name == p.Remote })
	if i < 0 || remotes[i].pushPlace() != p.Place {
		return fmt.Errorf("the remote %s no longer leads to %s", p.Remote, p.Place)
	}
	has, err := s.remoteValue(ctx, remotes[i], p.Ref)
	if err != nil {
		return err
	}
	if p.Attempt != nil && s.hasArrived(ctx, p.Attempt.Commit, has) {
		o.Commit = p.Attempt.Commit
		return nil
	}
	p.Attempt = nil
	if o.Commit, o.Emptied, err = s.commitToSend(ctx, *p); err != nil || o.Emptied || has == o.Commit {
		return err
	} else if err := s.checkLease(ctx, *p, has, o.Commit); err != nil {
		return err
	}
	p.Attempt = &Attempt{o.Commit}
	if err := s.Box.updatePush(p.ID(), func(held *Push) { held.Attempt = p.Attempt }); err != nil {
		return err
	}
	fault.Point("outbox: sending")
	pushErr := s.push(ctx, *p, has, o.Commit)
	if pushErr == nil {
		return nil
	}
	// A connection may have broken after the remote took the push.
	if has, err = s.remoteValue(ctx, remotes[i], p.Ref); err == nil && s.hasArrived(ctx, o.Commit, has) {
		return nil
	} else if err == nil {
		p.Attempt = nil
	}
	return pushErr
}

func (s Sender) remoteValue(ctx context.Context, remote Remote, ref string) (string, error) {
	found, err := s.Repository.list(ctx, remote.pushTarget(), ref)
	return found[ref], err
}

func (s Sender) hasArrived(ctx context.Context, commit, remoteHas string) bool {
	if commit == "" || remoteHas == "" {
		return commit == remoteHas
	}
	return commit == remoteHas || s.Repository.isAncestor(ctx, commit, remoteHas)
}

// commitToSend returns the latest version of the push's commit that has landed.
func (s Sender) commitToSend(ctx context.Context, p Push) (commit string, emptied bool, err error) {
	if p.New == "" {
		return "", false, nil
	}
	for _, candidate := range slices.Backward(append([]string{p.New}, p.Rewrites...)) {
		if candidate != "" && s.hasLanded(ctx, candidate) {
			return candidate, false, nil
		}
	}
	switch {
	case len(p.Rewrites) > 0 && p.Rewrites[len(p.Rewrites)-1] == "":
		return "", true, nil
	case s.Import == nil:
		return "", false, errors.New("its commits have not landed")
	}
	return p.New, false, s.Import(p.New)
}

// hasLanded reports whether a real ref leads to an object. Its being there is not enough, since an undo leaves objects.
func (s Sender) hasLanded(ctx context.Context, object string) bool {
	repo := s.Repository.withoutFetching()
	kind, err := repo.run(ctx, "cat-file", "-t", object)
	if err != nil {
		return false
	} else if kind != "commit\n" {
		ref, _ := repo.run(ctx, "for-each-ref", "--count=1", "--points-at", object) // A failure finds none.
		return ref != ""
	}
	unreached, err := repo.run(ctx, "rev-list", "--max-count=1", object, "--not", "--exclude=refs/stash", "--all")
	return err == nil && unreached == ""
}

// checkLease allows a push that is not forced to follow commits which the remote has gained, as after a rebase on them.
func (s Sender) checkLease(ctx context.Context, p Push, remoteHas, commit string) error {
	mayDestroy := p.Force || commit == ""
	builds := remoteHas == "" || mayDestroy || s.Repository.isAncestor(ctx, remoteHas, commit)
	onlyGained := !mayDestroy && remoteHas != "" && (p.Old == "" || s.Repository.isAncestor(ctx, p.Old, remoteHas))
	switch {
	case remoteHas != p.Old && (!onlyGained || !builds):
		return errors.New("the remote's ref has changed since; fetch and push again in the session, or drop it")
	case !builds:
		return errors.New("what landed does not build on what the remote has, and this push was not forced")
	}
	return nil
}

func (s Sender) push(ctx context.Context, p Push, lease, commit string) error {
	args := []string{"push", "--porcelain", "--no-follow-tags", "--force-with-lease=" + p.Ref + ":" + lease}
	for _, option := range p.Options {
		args = append(args, "--push-option="+option)
	}
	cmd := s.Repository.command(ctx, append(args, "--", p.Remote, commit+":"+p.Ref)...)
	cmd.Stderr = s.Repository.Output
	out, err := run(cmd, "")
	if _, refusal, wasRefused := strings.Cut(out, "\n!\t"); wasRefused && err != nil {
		line, _, _ := strings.Cut(refusal, "\n")
		return fmt.Errorf("%s; %w", line[strings.LastIndexByte(line, '\t')+1:], err)
	}
	return err
}
