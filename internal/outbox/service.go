package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/secret"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A Request comes from the remote helper, and is not to be trusted. It asks for a Listing unless it has Hold or Wants.
type Request struct {
	// Name and URL are the session's for the remote.
	Name, URL string
	ForPush   bool
	Hold      []Push
	// Wants are objects to fetch, and Haves are some that the session has. The answer is a pack.
	Wants, Haves []string
}

// A Listing is what a remote has, as it would be if the held pushes had been sent.
type Listing struct {
	Refs map[string]string
	// Real has what the remote itself has for each ref with a held push, or "".
	Real map[string]string
	// Withdrawn has the tracking refs whose pushes have been dropped, or overtaken by somebody else's.
	Withdrawn map[string]Unsent
}

const (
	// These bound what a session can put before the user.
	maxHeld, maxCommits, maxText = 1000, 100, 200
	maxOptions                   = 16 << 10
	// listPatience is how long a push waits for the remote before it goes by the tracking refs.
	listPatience = 15 * time.Second
)

// A Service answers the remote helper of one session.
type Service struct {
	Repository Repository
	Box        Box
	Remotes    []Remote
	// TempDir is a private directory for fetched objects.
	TempDir tree.Path
	// Offline means that only remotes on this machine may be asked.
	Offline bool
}

// Serve writes the answer to a request.
func (s Service) Serve(ctx context.Context, r Request, answer io.Writer) error {
	remote, err := s.find(r)
	switch {
	case err != nil:
		return err
	case len(r.Hold) > 0:
		return s.hold(ctx, remote, r.Hold)
	case len(r.Wants) > 0:
		return s.fetch(ctx, remote, r, answer)
	}
	listing, err := s.list(ctx, remote, r.ForPush)
	if err != nil {
		return err
	}
	return json.NewEncoder(answer).Encode(listing)
}

// find matches a remote by its URL, since the session can point a remote's name at another URL.
func (s Service) find(r Request) (Remote, error) {
	url := strings.TrimPrefix(r.URL, helperName+"::")
	matching := slices.DeleteFunc(slices.Clone(s.Remotes), func(remote Remote) bool {
		return !slices.ContainsFunc(remote.urls(), func(own string) bool { return sameRepository(own, url) })
	})
	if len(matching) == 0 {
		return Remote{}, fmt.Errorf("%s is not a remote of the real repository; the user can add it there, and resume the session", secret.WithoutUser(url))
	}
	return matching[max(0, slices.IndexFunc(matching, func(remote Remote) bool { return remote.Name == r.Name }))], nil
}

func (s Service) checkOnline(remote Remote) error {
	if host, _ := splitURL(remote.FetchURL); s.Offline && host != "" {
		return errors.New("the session's network is off")
	}
	return nil
}

// realRefs returns what a remote has. For a push it does not fail, but goes by the real tracking refs instead.
func (s Service) realRefs(ctx context.Context, remote Remote, forPush bool) (refs, error) {
	err := s.checkOnline(remote)
	if !forPush && err == nil {
		return s.Repository.list(ctx, remote.Name)
	} else if !forPush {
		return nil, err
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		if found, err := s.Repository.list(ctx, remote.pushTarget()); err == nil {
			return found, nil
		}
	}
	out, err := s.Repository.run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", trackingPrefix(remote.Name))
	found := refs{}
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); len(words) == 2 {
			found["refs/heads/"+strings.TrimPrefix(words[0], trackingPrefix(remote.Name))] = words[1]
		}
	}
	return found, err
}

func trackingPrefix(remote string) string { return "refs/remotes/" + remote + "/" }

func (s Service) list(ctx context.Context, remote Remote, forPush bool) (Listing, error) {
	found, err := s.realRefs(ctx, remote, forPush)
	contents, readErr := s.Box.Read()
	listing := Listing{Refs: found, Real: map[string]string{}}
	if err := errors.Join(err, readErr); err != nil {
		return listing, err
	}
	listing.Withdrawn = contents.Unsent
	for _, p := range contents.Held {
		// Once somebody else has pushed there, the session must see that to get past it.
		if isOvertaken := found[p.Ref] != p.Old; p.Remote != remote.Name || isOvertaken {
			continue
		}
		delete(listing.Withdrawn, p.trackingRef())
		delete(found, p.Ref+"^{}")
		if listing.Real[p.Ref], found[p.Ref] = p.Old, p.New; p.New == "" {
			delete(found, p.Ref)
		}
	}
	for tracking, unsent := range listing.Withdrawn {
		branch, isOfRemote := strings.CutPrefix(tracking, trackingPrefix(remote.Name))
		// The user may have pushed the commits by hand.
		unsent.Commits = slices.DeleteFunc(unsent.Commits, func(commit string) bool {
			return !isOfRemote || commit == found["refs/heads/"+branch] || s.Repository.withoutFetching().isAncestor(ctx, commit, tracking)
		})
		listing.Withdrawn[tracking] = unsent
	}
	return listing, nil
}

// hold takes Old from the helper, which has it from the listing that git has judged the push by. Sending checks both
// that the remote has it and that a push without Force builds on it.
func (s Service) hold(ctx context.Context, remote Remote, pushes []Push) error {
	if len(pushes) > maxHeld {
		return errTooMany
	}
	now := time.Now()
	for i, p := range pushes {
		if len(strings.Join(p.Options, " ")) > maxOptions {
			return fmt.Errorf("the options of a held push can have %d bytes", maxOptions)
		}
		_, refErr := s.Repository.run(ctx, "check-ref-format", "refs/"+strings.TrimPrefix(p.Ref, "refs/"))
		hasBadObject := slices.ContainsFunc([]string{p.Old, p.New}, func(id string) bool { return id != "" && !isObjectName(id) })
		if !strings.HasPrefix(p.Ref, "refs/") || refErr != nil || hasBadObject {
			return fmt.Errorf("%.200q cannot be pushed to", p.Ref)
		}
		pushes[i] = Push{
			Remote: remote.Name, Place: remote.pushPlace(), Ref: p.Ref, Old: p.Old, New: p.New, Force: p.Force, Options: p.Options,
			Commits: boundedCommits(p.Commits), Count: max(p.Count, 0), Bases: p.Bases, Time: now, Atomic: p.Atomic,
		}
	}
	return s.Box.update(func(c *Contents) error {
		for _, p := range pushes {
			c.add(p)
		}
		if len(c.Held) > maxHeld {
			return errTooMany
		}
		return nil
	})
}

var errTooMany = fmt.Errorf("a session can hold %d pushes; the user must send or drop some first", maxHeld)

func boundedCommits(commits []Commit) (kept []Commit) {
	for _, c := range commits[:min(len(commits), maxCommits)] {
		kept = append(kept, Commit{fmt.Sprintf("%.64s", c.ID), fmt.Sprintf("%.*s", maxText, c.Subject)})
	}
	return kept
}

// add replaces an earlier push to the same ref. One that only takes the earlier one back leaves nothing.
func (c *Contents) add(p Push) {
	c.Held = slices.DeleteFunc(c.Held, p.hasSameTarget)
	if p.Old != p.New {
		c.Held = append(c.Held, p)
	}
	tracking := p.trackingRef()
	if tracking == "" {
		return
	} else if !slices.Contains(c.Tracking, tracking) {
		c.Tracking = append(c.Tracking, tracking)
	}
	if c.Unsent == nil {
		c.Unsent = map[string]Unsent{}
	}
	if p.New != "" && p.New != p.Old {
		c.Unsent[tracking] = Unsent{Commits: append(c.Unsent[tracking].Commits, p.New), Old: p.Old}
	}
}

// fetch changes nothing in the real repository: git puts the objects in a directory of ours, and writes no ref.
func (s Service) fetch(ctx context.Context, remote Remote, r Request, pack io.Writer) error {
	if slices.ContainsFunc(slices.Concat(r.Wants, r.Haves), func(id string) bool { return !isObjectName(id) }) {
		return errors.New("only objects can be fetched")
	} else if err := errors.Join(s.checkOnline(remote), os.MkdirAll(string(s.TempDir), 0o700)); err != nil {
		return err
	}
	objects, err := s.Repository.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(string(s.TempDir), "fetch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	repo := s.Repository
	repo.moreEnv = []string{"GIT_OBJECT_DIRECTORY=" + dir}
	if err := errors.Join(os.Mkdir(dir+"/info", 0o700), os.WriteFile(dir+"/info/alternates", []byte(objects), 0o600)); err != nil {
		return err
	}
	wants := strings.Join(r.Wants, "\n") + "\n"
	_, err = run(repo.command(ctx, "fetch", "--quiet", "--stdin", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-auto-gc", "--no-write-commit-graph", "--recurse-submodules=no", "--", remote.Name), wants)
	if err != nil {
		return err
	}
	known, err := run(repo.withoutFetching().command(ctx, "rev-list", "--no-walk", "--ignore-missing", "--stdin"), strings.Join(r.Haves, "\n")+"\n")
	if err != nil {
		return err
	}
	packer := repo.command(ctx, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
	packer.Stdout = pack
	_, err = run(packer, wants+"--not\n"+known)
	return err
}

// withoutFetching keeps a partial clone from asking its remote for an object that it lacks.
func (r Repository) withoutFetching() Repository {
	r.moreEnv = append(slices.Clone(r.moreEnv), "GIT_NO_LAZY_FETCH=1")
	return r
}
