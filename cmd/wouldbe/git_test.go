package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// A gitShell runs one line at a time, for the user or inside a session.
type gitShell struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startGitShell(t *testing.T, home, backend string, argv ...string) *gitShell {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = filepath.Join(home, "ws")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "WOULDBE_BACKEND=" + backend, "WOULDBE_NO_JANITOR=1", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}
	in, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return &gitShell{t, cmd, in, bufio.NewReader(out)}
}

func (s *gitShell) try(line string) (output string, ok bool) {
	s.t.Helper()
	fmt.Fprintf(s.in, "(%s) 2>&1 </dev/null; printf '%%s\\0' $?\n", "set -e;"+line)
	output, err := s.out.ReadString(0)
	if err != nil {
		s.t.Fatalf("%s: %v", line, err)
	}
	end := strings.LastIndexByte(output, '\n') + 1
	return output[:end], output[end:] == "0\x00"
}

func (s *gitShell) must(line string) string {
	s.t.Helper()
	output, ok := s.try(line)
	if !ok {
		s.t.Fatalf("%s\n%s", line, output)
	}
	return output
}

func (s *gitShell) end() {
	s.t.Helper()
	s.in.Close()
	if err := s.cmd.Wait(); err != nil {
		s.t.Fatal(err)
	}
}

// No command here drops a commit, so each one that is ever on a branch must stay on one.
// Set WOULDBE_TEST_SEEDS for a longer run.
func TestInterleavedGitCommandsLoseNoCommit(t *testing.T) {
	testenv.NeedTool(t, "git")
	if err := sandbox.Available(); err != nil {
		testenv.Missing(t, err.Error())
	}
	const commit = "echo $T >$T; git add $T; git commit -m $T"
	commands := []string{
		commit, commit, commit, "echo $T >$T; git add $T", "git commit --allow-empty -m $T", "touch a; git status", "git reset",
		"git checkout -b $B", "git checkout $B", "git branch $B", "git merge -m $T $B || git merge --abort", "git tag $B-tag",
		"echo $T >a; git stash", "git pack-refs --all", "git gc --prune=now", "git reflog expire --expire=now --all; git gc --prune=now",
	}
	seeds, err := strconv.Atoi(os.Getenv("WOULDBE_TEST_SEEDS"))
	if err != nil {
		seeds = 6
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			rng, home := rand.New(rand.NewPCG(uint64(seed), 0)), testenv.Dir(t)
			testenv.Run(t, "mkdir", filepath.Join(home, "ws"))
			backend := []string{"overlay", "overlay", "copy"}[seed%3]
			user := startGitShell(t, home, backend, "sh")
			defer user.end()
			user.must("git init -q -b main; echo 1 >a; git add a; git commit -qm first")
			start := func() *gitShell {
				s := startGitShell(t, home, backend, "wouldbe", "run", "-n", "-s", "s", "--", "sh")
				s.must("true")
				return s
			}
			session := start()
			var tips []string
			for step := range 14 {
				side, who := session, "session"
				if rng.IntN(2) == 0 {
					side, who = user, "user"
				}
				line := fmt.Sprintf("T=%s%d B=%s; %s", who, step, []string{"main", "x", "y"}[rng.IntN(3)], commands[rng.IntN(len(commands))])
				// A command may fail, as it would for a person.
				output, ok := side.try(line)
				if t.Log(line, ok); !ok {
					t.Log(output)
				}
				if output, ok := side.try("git for-each-ref --format='%(objectname)' refs/heads 2>/dev/null"); ok {
					tips = append(tips, strings.Fields(output)...)
				}
				if rng.IntN(5) == 0 {
					t.Log("a new run")
					session.end()
					session = start()
				}
			}
			session.end()
			const check = "git fsck --strict --no-dangling >&2; git status >/dev/null; git rev-list --branches"
			before := user.must("git for-each-ref; cat .git/HEAD")
			t.Log(user.must("wouldbe status; wouldbe commit --on-conflict real"))
			reachable := user.must(check)
			for _, tip := range tips {
				if !strings.Contains(reachable, tip) {
					t.Fatalf("%s is on no branch\n%s", tip, user.must("git log --all --graph --oneline --decorate"))
				}
			}
			user.try("wouldbe undo --on-conflict skip")
			user.must(check)
			if after := user.must("git for-each-ref; cat .git/HEAD"); after != before {
				t.Errorf("after undo:\n%swant:\n%s", after, before)
			}
		})
	}
}
