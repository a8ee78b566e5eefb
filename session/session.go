package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/internal/fault"
	"github.com/wouldbe-cli/wouldbe/internal/gitrepo"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// meta is a session's own state file.
type meta struct {
	Name string
	// Unnamed means that the name was made up, so that the session ends with a run that changes nothing.
	Unnamed bool
	Created int64
	Command []string
	Home    tree.Path
	// Areas has the workspace's first. Another, if there is one, serves the rest of the machine.
	Areas []areaMeta
	// Auto means that the back end was not asked for by name.
	Auto bool
	// Imported means that its changes came from another machine.
	Imported  bool
	Isolation isolation
	Policy    policy.Policy

	// Runs counts the runs begun, and Start is when the last one began, by clock.Now.
	Runs  int
	Start int64
	// FirstStart is what Start was first. A real file that has changed since then holds the user's work.
	FirstStart int64
	// StartPosition is where the user's HEAD was when the session was made, and Followed is where the
	// session's HEAD, index and files were last known to be together.
	StartPosition, Followed gitrepo.Position
	// Unsettled means that the last run has not been taken stock of since it ended.
	Unsettled bool
	// LedgerSize is how long the log of bases was then.
	LedgerSize int64
	// Due is the label of a checkpoint of the head that is yet to be stored.
	Due *Checkpoint

	// Boot is the boot during which the head was last written, until that is known to be on disk.
	Boot string
	// Writes counts the times that the head was opened for writing.
	Writes int
	// Suspect means that some writes may have been lost with an earlier boot.
	Suspect bool
}

type areaMeta struct {
	Backend   snapshot.Name
	Root, Dir tree.Path
}

var metaFormat = store.Format[meta]{Name: "session", Version: 1}

type area struct {
	snapshot.Area
	areaMeta
}

// A Session is a named, durable view of a workspace and of the other places that its user can write.
// It is safe for concurrent use, also with other processes. Close it.
type Session struct {
	w    *Workspace
	dir  tree.Path
	name string

	// blobs holds the contents of bases and of the log, and saved those of checkpoints.
	blobs, saved *blob.Store

	// mu and the lock file guard the rest, which is loaded by enter.
	mu      sync.Mutex
	meta    meta
	areas   []area
	ledger  *base.Ledger
	history *base.History
	places  *places
	running bool
	client  *sandbox.Client
	git     *gitBlobs
	// toldOf holds the large copies that the user knows of.
	toldOf map[tree.Path]bool
}

func (w *Workspace) sessionAt(id, name string) *Session {
	s := &Session{w: w, dir: w.dir.Join("sessions/" + id), name: name, git: &gitBlobs{root: w.root}, toldOf: map[tree.Path]bool{}}
	s.git.sessionDir = s.dir
	s.blobs = blob.Open(string(s.dir.Join("blobs")))
	s.saved = blob.Open(string(s.dir.Join("saved")))
	s.ledger = base.Open(string(s.dir), s.blobs)
	return s
}

// Name returns the session's name.
func (s *Session) Name() string { return s.name }

// Close releases what the Session holds in this process. The session itself is kept.
func (s *Session) Close() error {
	s.blobs.Close()
	s.saved.Close()
	return errors.Join(s.git.close(), tree.RemoveAll(s.scratchDir()))
}

// scratchDir is for files that last until Close.
func (s *Session) scratchDir() tree.Path { return s.dir.Join(fmt.Sprintf("tmp-%d-%p", os.Getpid(), s)) }

// Session returns the session of that name. With no name, it returns the only one there is.
func (w *Workspace) Session(name string) (*Session, error) {
	if name == "" {
		names, err := w.Names()
		switch {
		case err != nil:
			return nil, err
		case len(names) == 0:
			return nil, failure(ErrNotFound, fmt.Sprintf("there is no session in %s", w.root), w.whereElse(cmp.Or(w.leftBehindHint(""), "start one with `wouldbe run COMMAND`")))
		case len(names) > 1:
			return nil, hint.New("there are several sessions: "+strings.Join(names, ", "), "name one with -s")
		}
		name = names[0]
	}
	if err := checkName("session", name); err != nil {
		return nil, err
	}
	w.reap(name)
	id, err := os.Readlink(string(w.nameLink(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure(ErrNotFound, fmt.Sprintf("there is no session %s in %s", name, w.root), w.whereElse(cmp.Or(w.leftBehindHint(name), "`wouldbe list` shows the sessions")))
	} else if err != nil {
		return nil, store.Damaged(string(w.nameLink(name)), "is not a symlink")
	}
	return w.sessionAt(id, name), nil
}

// whereElse is the hint for a session that is not found: a directory above that has some, or else otherwise.
func (w *Workspace) whereElse(otherwise string) string {
	for dir := w.root; dir != "/"; {
		dir = dir.Dir()
		stateDir, _ := w.state.find(dir, identityOf(dir))
		if names, _ := tree.Live().List(stateDir.Join("names")); len(names) > 0 {
			return fmt.Sprintf("a directory above has sessions; use them with -w %s", dir)
		}
	}
	return otherwise
}

// Names returns the names of the workspace's sessions, sorted.
func (w *Workspace) Names() ([]string, error) {
	names, err := tree.Live().List(w.dir.Join("names"))
	return slices.DeleteFunc(names, w.reap), err
}

func (w *Workspace) nameLink(name string) tree.Path { return w.dir.Join("names/" + name) }

// named reports whether the session still has its name, which it loses when it ends.
func (s *Session) named() bool {
	id, _ := os.Readlink(string(s.w.nameLink(s.name)))
	return id == s.dir.Base()
}

func (s *Session) errEnded() error {
	return failure(ErrNotFound, fmt.Sprintf("the session %s has ended", s.name), "`wouldbe log` shows how")
}

// enter locks a session that has not ended, and brings it up to date: it finishes whatever a crash
// cut short. Call leave when done.
func (s *Session) enter(ctx context.Context) (leave func(), err error) {
	if err := s.w.recoverOwn(ctx); err != nil {
		return nil, err
	}
	return s.enterLiving(ctx)
}

// enterLiving is enter for a caller that holds the workspace's lock.
func (s *Session) enterLiving(ctx context.Context) (leave func(), err error) {
	leave, err = s.enterAny(ctx)
	if !s.named() && s.name != throwaway {
		if err == nil {
			leave()
		}
		return nil, s.errEnded()
	}
	return leave, err
}

// enterAny is enterLiving for a session that may have ended.
func (s *Session) enterAny(ctx context.Context) (leave func(), err error) {
	if leave, err = s.lock(ctx); err != nil {
		return nil, err
	}
	if err = s.load(); err == nil {
		err = s.finishAmending(ctx)
	}
	if err == nil && s.meta.Unsettled && !s.running {
		err = s.settle(ctx)
	}
	if err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

func (s *Session) lock(ctx context.Context) (unlock func(), err error) {
	s.mu.Lock()
	lock, err := store.Lock(ctx, string(s.dir.Join("lock")), func() { s.w.notify("waiting for another wouldbe to finish with %s", s.name) })
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(string(s.dir), "is missing")
	}
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	return func() {
		if s.client != nil {
			s.client.Close() // which resumes the command, if it was paused
			s.client = nil
		}
		if s.history != nil {
			s.history.Close()
		}
		lock.Close()
		s.mu.Unlock()
	}, nil
}

func (s *Session) readMeta() (meta, error) {
	path := string(s.dir.Join("session"))
	m, err := metaFormat.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Damaged(path, "is missing")
	}
	return m, err
}

func (s *Session) saveMeta() error { return metaFormat.Write(string(s.dir.Join("session")), s.meta) }

func (s *Session) saveMetaDurably() error {
	return metaFormat.WriteDurably(string(s.dir.Join("session")), s.meta)
}

func (s *Session) load() error {
	m, err := s.readMeta()
	if err != nil {
		return err
	}
	if s.history == nil || m.Runs != s.meta.Runs {
		s.history = base.OpenHistory(string(s.runDir(m.Runs)), s.git)
	}
	s.meta, s.running = m, s.isRunning()
	s.ledger.Expect(m.LedgerSize)
	if m.Unsettled && !readClaim(s.w.dir).inPlace() {
		s.ledger.Withhold(s.w.errGone()) // the run's bases are not at this path any more
	}
	return s.openAreas()
}

func (s *Session) runDir(run int) tree.Path { return s.dir.Join(fmt.Sprintf("run-%d", run)) }

func (s *Session) place(a areaMeta) snapshot.Place {
	return snapshot.Place{Root: a.Root, Dir: a.Dir, Skip: s.w.state.private()}
}

func (s *Session) openAreas() error {
	s.areas = nil
	for _, a := range s.meta.Areas {
		backend, err := snapshot.For(a.Backend)
		if err != nil {
			return err
		}
		opened, err := backend.Open(s.place(a))
		if err != nil {
			return err
		}
		s.areas = append(s.areas, area{opened, a})
	}
	s.places = s.newPlaces()
	return nil
}

// areaOf returns the area that holds p, or nil.
func (s *Session) areaOf(p tree.Path) *area {
	for i, a := range s.areas {
		if p.In(a.Root) {
			return &s.areas[i]
		}
	}
	return nil
}

// isRunning looks at the run lock. Lookers share it, so they never take each other for a run.
func (s *Session) isRunning() bool {
	f, err := os.Open(string(s.dir.Join("running")))
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// attach connects to the running command's supervisor. A run that is just ending is waited for,
// and the session is then a stopped one.
func (s *Session) attach(ctx context.Context) error {
	for began := time.Now(); s.running && s.client == nil; {
		client, err := sandbox.Dial(string(s.dir.Join("control")))
		if err == nil {
			s.client = client
			return nil
		}
		if s.running = s.isRunning(); !s.running {
			return s.settle(ctx)
		}
		if time.Since(began) > 10*time.Second || ctx.Err() != nil {
			return hint.With(fmt.Errorf("%s is running and does not answer: %w", s.name, err), "wait for its command to end")
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

// hold keeps the head still until leave, by pausing the session's processes if it has any.
func (s *Session) hold(ctx context.Context) error {
	if err := s.attach(ctx); err != nil || s.client == nil {
		return err
	}
	if err := s.client.Pause(); err == nil {
		return nil
	}
	// The run may have ended between the two calls.
	s.client.Close()
	s.client = nil
	time.Sleep(20 * time.Millisecond)
	if err := s.attach(ctx); err != nil || s.client == nil {
		return err
	}
	return s.client.Pause()
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return "boot " + strings.TrimSpace(string(id)) + fault.Boot()
}

func (m *meta) unsynced() bool { return m.Suspect || m.Boot != "" && m.Boot != bootID() }

// willWrite notes that the head is about to get writes that nothing syncs until the janitor does.
func (m *meta) willWrite() {
	m.Suspect, m.Boot = m.unsynced(), bootID()
	m.Writes++
}
