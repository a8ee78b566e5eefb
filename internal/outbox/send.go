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
	// Import, unless nil, is for a commit that has not landed. It copies that from the session to the real repository,
	// and reports false if the session has no commits pending.
	Import func(commit string) (bool, error)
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

// Send sends the pushes with some IDs. Those of one `git push --atomic` go together, and each other by itself.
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
	chosen := slices.DeleteFunc(contents.Held, func(p Push) bool { return !slices.Contains(ids, p.ID()) })
	for _, batch := range batchesOf(chosen) {
		failure := s.sendBatch(ctx, remotes, batch)
		fault.Point("outbox: sent")
		for _, o := range batch {
			o.Err = failure
			if outcomes = append(outcomes, *o); s.Box.record(*o) != nil {
				return outcomes, fmt.Errorf("the outcome of the push of %s cannot be stored; the next send asks the remote", o.Push.Label())
			}
		}
	}
	return outcomes, nil
}

func batchesOf(pushes []Push) (batches [][]*Outcome) {
	for i, p := range pushes {
		if followsItsGroup := i > 0 && p.Atomic && pushes[i-1].Time.Equal(p.Time); !followsItsGroup {
			batches = append(batches, nil)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], &Outcome{Push: p})
	}
	return batches
}

func (b Box) record(o Outcome) error {
	if o.Err != nil {
		err := b.updatePush(o.Push.ID(), func(p *Push) { p.Attempt, p.Failure = o.Push.Attempt, o.Err.Error() })
		if errors.Is(err, errNotHeld) {
			return nil
		}
		return err
	}
	return b.update(func(c *Contents) error {
		c.Held = slices.DeleteFunc(c.Held, func(p Push) bool { return p.ID() == o.Push.ID() })
		if o.Emptied {
			return nil
		}
		if pushedAgain := slices.ContainsFunc(c.Held, o.Push.hasSameTarget); !pushedAgain {
			delete(c.Unsent, o.Push.trackingRef())
		}
		c.Sent = append(c.Sent, Push{Remote: o.Push.Remote, Ref: o.Push.Ref, Old: o.Push.Old, New: o.Commit, Time: time.Now()})
		return nil
	})
}

// An update is one ref of a `git push`. With a lease it is forced, but only over that value.
type update struct {
	*Outcome
	lease *string
}

// sendBatch leaves a push's Attempt set only if its outcome is not known.
func (s Sender) sendBatch(ctx context.Context, remotes []Remote, batch []*Outcome) error {
	first := batch[0].Push
	i := slices.IndexFunc(remotes, func(r Remote) bool { return r.Name == first.Remote })
	if i < 0 || remotes[i].pushPlace() != first.Place {
		return fmt.Errorf("the remote %s no longer leads to %s", first.Remote, first.Place)
	}
	remote := remotes[i]
	var updates []update
	for _, o := range batch {
		switch u, err := s.prepare(ctx, remote, o); {
		case err != nil && len(batch) > 1:
			return fmt.Errorf("it is part of an atomic push with %s: %w", o.Push.Label(), err)
		case err != nil:
			return err
		case u != nil:
			updates = append(updates, *u)
		}
	}
	if len(updates) == 0 {
		return nil
	}
	for _, u := range updates {
		attempt := &Attempt{u.Commit}
		if err := s.Box.updatePush(u.Push.ID(), func(held *Push) { held.Attempt = attempt }); err != nil {
			return err
		}
		u.Push.Attempt = attempt
	}
	fault.Point("outbox: sending")
	err := s.push(ctx, updates)
	if err != nil && s.arrivedDespiteFailure(ctx, remote, updates) {
		return nil
	}
	return err
}

// prepare sets o.Commit and o.Emptied. It returns nil if there is nothing to send.
func (s Sender) prepare(ctx context.Context, remote Remote, o *Outcome) (*update, error) {
	p := &o.Push
	remoteHas, err := s.remoteValue(ctx, remote, p.Ref)
	if err != nil {
		return nil, err
	}
	if p.Attempt != nil && !remote.hasMirrors() && s.hasArrived(ctx, *p, remoteHas) {
		o.Commit = p.Attempt.Commit
		return nil, nil
	}
	p.Attempt = nil
	o.Commit, o.Emptied, err = s.commitToSend(ctx, *p)
	switch {
	case err != nil || o.Emptied:
		return nil, err
	// Each of a remote's URLs may have another value. Git judges them one by one, and passes over those that are done.
	case remote.hasMirrors() && p.mayDestroy():
		return &update{o, &p.Old}, nil
	case remote.hasMirrors():
		return &update{o, nil}, nil
	case remoteHas == o.Commit:
		return nil, nil
	}
	return &update{o, &remoteHas}, s.checkLease(ctx, *p, remoteHas, o.Commit)
}

// arrivedDespiteFailure asks the remote, since a connection may have broken after it took the push.
func (s Sender) arrivedDespiteFailure(ctx context.Context, remote Remote, updates []update) bool {
	allArrived := true
	for _, u := range updates {
		remoteHas, err := s.remoteValue(ctx, remote, u.Push.Ref)
		if err != nil {
			return false
		} else if remote.hasMirrors() || !s.hasArrived(ctx, u.Push, remoteHas) {
			u.Push.Attempt, allArrived = nil, false
		}
	}
	return allArrived
}

func (s Sender) remoteValue(ctx context.Context, remote Remote, ref string) (string, error) {
	found, err := s.Repository.list(ctx, remote.pushTarget(), ref)
	return found[ref], err
}

// hasArrived judges p's Attempt. The commit of a force push may have been in the remote's history all along.
func (s Sender) hasArrived(ctx context.Context, p Push, remoteHas string) bool {
	if p.mayDestroy() || remoteHas == "" {
		return p.Attempt.Commit == remoteHas
	}
	return s.Repository.isAncestor(ctx, p.Attempt.Commit, remoteHas)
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
	imported, err := s.Import(p.New)
	if imported || err != nil {
		return p.New, false, err
	}
	// The commits of a branch that the session has pushed and then deleted land without a ref.
	if _, err := s.Repository.withoutFetching().run(ctx, "cat-file", "-e", p.New); err != nil || len(p.Rewrites) > 0 {
		return "", false, errors.New("its commits are neither in the session nor on a branch of yours")
	}
	return p.New, false, nil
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
	changed := errors.New("the remote's ref has changed since; pull and push again in the session, or drop it")
	hasChanged := remoteHas != p.Old
	switch {
	case hasChanged && (p.mayDestroy() || remoteHas == ""):
		return changed
	case p.mayDestroy() || remoteHas == "":
		return nil
	}
	buildsOnRemote := s.Repository.isAncestor(ctx, remoteHas, commit)
	onlyGained := p.Old == "" || s.Repository.isAncestor(ctx, p.Old, remoteHas)
	switch {
	case hasChanged && (!onlyGained || !buildsOnRemote):
		return changed
	case !buildsOnRemote:
		return errors.New("what landed does not build on what the remote has, and this push was not forced")
	}
	return nil
}

func (s Sender) push(ctx context.Context, updates []update) error {
	first, args := updates[0].Push, []string{"push", "--porcelain", "--no-follow-tags"}
	if len(updates) > 1 {
		args = append(args, "--atomic")
	}
	for _, option := range first.Options {
		args = append(args, "--push-option="+option)
	}
	var refspecs []string
	for _, u := range updates {
		if refspecs = append(refspecs, u.Commit+":"+u.Push.Ref); u.lease != nil {
			args = append(args, "--force-with-lease="+u.Push.Ref+":"+*u.lease)
		}
	}
	cmd := s.Repository.command(ctx, slices.Concat(args, []string{"--", first.Remote}, refspecs)...)
	cmd.Stderr = s.Repository.Output
	out, err := run(cmd, "")
	if _, refusal, wasRefused := strings.Cut(out, "\n!\t"); wasRefused && err != nil {
		line, _, _ := strings.Cut(refusal, "\n")
		return fmt.Errorf("%s; %w", line[strings.LastIndexByte(line, '\t')+1:], err)
	}
	return err
}
