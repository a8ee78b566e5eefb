package outbox

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/text"
)

// HelperFlag makes wouldbe a remote helper, if it is the first argument. Git adds a remote's name and its URL.
const HelperFlag = "--git-remote"

// A Helper speaks gitremote-helpers(7) with the session's git. It runs inside the session.
type Helper struct {
	Name, URL string
	// Ask sends a request to the Service, and copies the answer.
	Ask func(r Request, answer io.Writer) error
	// Messages is git's standard error.
	Messages io.Writer
	// InPull means that git may have chosen the commits to rebase already, going by the tracking refs.
	InPull bool

	listing     Listing
	dryRun      bool
	atomic      bool
	pushOptions []string
}

// Run answers git's commands until they end.
func (h *Helper) Run(commands io.Reader, answers io.Writer) error {
	var batch []string
	lines := bufio.NewScanner(commands)
	for lines.Scan() {
		var answer string
		var err error
		switch verb, rest, _ := strings.Cut(lines.Text(), " "); {
		case verb == "capabilities":
			answer = "fetch\npush\noption\nobject-format\n\n"
		case verb == "option":
			answer = h.setOption(rest) + "\n"
		case verb == "list":
			answer, err = h.list(rest == "for-push")
		case verb != "":
			batch = append(batch, lines.Text())
		case len(batch) == 0:
			return nil
		case strings.HasPrefix(batch[0], "fetch "):
			answer, err, batch = "\n", h.fetch(batch), nil
		default:
			answer, err = h.push(batch)
			batch = nil
		}
		if err == nil {
			_, err = io.WriteString(answers, answer)
		}
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

func (h *Helper) setOption(option string) string {
	name, value, _ := strings.Cut(option, " ")
	switch name {
	case "dry-run":
		h.dryRun = value == "true"
	case "push-option":
		if unquoted, err := strconv.Unquote(value); err == nil {
			value = unquoted
		}
		h.pushOptions = append(h.pushOptions, value)
	case "atomic":
		h.atomic = value == "true"
	case "cas", "force-if-includes", "object-format": // Git checks a lease against the listing itself.
	default:
		return "unsupported"
	}
	return "ok"
}

func (h *Helper) list(forPush bool) (string, error) {
	var answer bytes.Buffer
	if err := h.Ask(Request{Name: h.Name, URL: h.URL, ForPush: forPush}, &answer); err != nil {
		return "", err
	} else if err := json.Unmarshal(answer.Bytes(), &h.listing); err != nil {
		return "", err
	}
	h.passOverLostPushes()
	if !forPush {
		if err := h.takeBackWithdrawn(); err != nil {
			return "", err
		}
	}
	format, err := git("", "rev-parse", "--show-object-format")
	var lines strings.Builder
	lines.WriteString(":object-format " + format + "\n")
	for _, name := range slices.Sorted(maps.Keys(h.listing.Refs)) {
		if !forPush || strings.HasPrefix(name, "refs/") && !strings.HasSuffix(name, "^{}") {
			lines.WriteString(h.listing.Refs[name] + " " + name + "\n")
		}
	}
	return lines.String() + "\n", err
}

// passOverLostPushes shows what the remote really has wherever the session no longer has what it pushed, as after a rewind.
func (h *Helper) passOverLostPushes() {
	for ref, real := range h.listing.Real {
		if pushed := h.listing.Refs[ref]; pushed == "" || hasObject(pushed) {
			continue
		}
		delete(h.listing.Real, ref)
		if h.listing.Refs[ref] = real; real == "" {
			delete(h.listing.Refs, ref)
		}
	}
}

// takeBackWithdrawn makes tracking refs forget the commits that the remote never got. Git would take those for commits
// that the remote has removed, and a rebase would drop them from the session's branch too.
func (h *Helper) takeBackWithdrawn() error {
	var takenBack []string
	for ref, unsent := range h.listing.Withdrawn {
		now, _ := git("", "rev-parse", "--quiet", "--verify", ref) // A ref that is gone has nothing to forget.
		earlier, _ := git("", "rev-list", "--walk-reflogs", ref, "--")
		if !slices.ContainsFunc(unsent.Commits, func(commit string) bool { return strings.Contains(now+earlier, commit) }) {
			continue
		}
		_, err := git("", "update-ref", "-d", ref)
		if err == nil && hasObject(unsent.Old) {
			_, err = git("", "update-ref", ref, unsent.Old)
		}
		if err != nil {
			return err
		}
		takenBack = append(takenBack, strings.TrimPrefix(ref, "refs/remotes/"))
	}
	if len(takenBack) > 0 && h.InPull {
		return fmt.Errorf("the remote never got the held push, so %s has moved back; your commits are kept; pull again", strings.Join(takenBack, ", "))
	}
	return nil
}

func git(input string, args ...string) (string, error) {
	out, err := run(exec.Command("git", args...), input)
	return strings.TrimSpace(out), err
}

func hasObject(object string) bool {
	_, err := git("", "cat-file", "-e", object)
	return err == nil
}

func (h *Helper) fetch(batch []string) error {
	request := Request{Name: h.Name, URL: h.URL}
	held := map[string]bool{}
	for ref := range h.listing.Real {
		held[h.listing.Refs[ref]] = true
	}
	for _, line := range batch {
		// The remote does not have what is held, and the session does.
		if words := strings.Fields(line); len(words) > 1 && !held[words[1]] {
			request.Wants = append(request.Wants, words[1])
		}
	}
	tips, err := git("", "for-each-ref", "--count=1000", "--sort=-committerdate", "--format=%(objectname)", "refs/remotes", "refs/heads")
	if request.Haves = strings.Fields(tips); err != nil || len(request.Wants) == 0 {
		return err
	}
	unpack := exec.Command("git", "index-pack", "--stdin")
	unpack.Stderr = h.Messages
	pack, err := unpack.StdinPipe()
	if err := errors.Join(err, unpack.Start()); err != nil {
		return err
	}
	if err := h.Ask(request, pack); err != nil {
		_ = unpack.Process.Kill() // Otherwise it would add a complaint about the missing pack.
		_ = unpack.Wait()
		return err
	}
	return errors.Join(pack.Close(), unpack.Wait())
}

func (h *Helper) push(batch []string) (answer string, err error) {
	request := Request{Name: h.Name, URL: h.URL}
	for _, line := range batch {
		refspec, isForced := strings.CutPrefix(strings.TrimPrefix(line, "push "), "+")
		colon := strings.LastIndexByte(refspec, ':')
		p, err := h.describe(refspec[:max(colon, 0)], refspec[colon+1:])
		if err != nil {
			return "", err
		}
		// Git leaves it to the remote to refuse a push over a commit that git has never seen.
		if shown := h.listing.Refs[p.Ref]; !isForced && p.New != "" && shown != "" && !hasObject(shown) {
			answer += "error " + p.Ref + " fetch first\n"
			continue
		}
		request.Hold, answer = append(request.Hold, p), answer+"ok "+p.Ref+"\n"
	}
	if h.dryRun || len(request.Hold) == 0 {
		return answer + "\n", nil
	}
	if err := h.Ask(request, io.Discard); err != nil {
		return "", err
	}
	_, err = fmt.Fprintf(h.Messages, "wouldbe: this push (%s) is held for the user's review; the remote gets nothing until they send it\n",
		text.Count(len(request.Hold), "ref"))
	return answer + "\n", err
}

// describe compares source, which is "" for a deletion, with what the remote really has.
func (h *Helper) describe(source, ref string) (p Push, err error) {
	old, isHeld := h.listing.Real[ref]
	if !isHeld {
		old = h.listing.Refs[ref]
	}
	if p = (Push{Ref: ref, Old: old, Options: h.pushOptions, Atomic: h.atomic}); source == "" {
		return p, nil
	} else if p.New, err = git("", "rev-parse", "--verify", "--end-of-options", source); err != nil {
		return p, err
	}
	if old != "" {
		_, err := git("", "merge-base", "--is-ancestor", old, p.New)
		p.Force = err != nil || strings.HasPrefix(ref, "refs/tags/")
	}
	revisions := p.New + "\n"
	for name, id := range h.listing.Refs {
		if real, isHeld := h.listing.Real[name]; isHeld {
			id = real
		}
		if isObjectName(id) {
			revisions += "^" + id + "\n"
		}
	}
	log, err := git(revisions, "log", "--ignore-missing", "--stdin", "--boundary", "--no-show-signature", "--format=%m %H %s")
	for line := range strings.Lines(log) {
		words := append(strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3), "")
		if words[0] == "-" {
			p.Bases = append(p.Bases, words[1])
		} else if p.Count++; p.Count <= maxCommits {
			p.Commits = append(p.Commits, Commit{words[1], fmt.Sprintf("%.*s", maxText, words[2])})
		}
	}
	return p, err
}
