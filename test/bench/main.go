// Command bench times wouldbe beside its peers, taking turns in one run, and prints medians and ratios.
//
//	bench [-large] [-only REGEXP] [-dir DIR] BINARY
//
// Everything happens under DIR, where the generated trees are kept for the next run.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A race is one kind of work, done by wouldbe and by its peers.
type race struct {
	name string
	// tree is the workspace, made on first use. setUp and tearDown are shell scripts.
	tree            tree
	setUp, tearDown string
	rounds          int
	// large races take minutes, and run only when asked for.
	large bool
	// needs is a program without which the race is left out.
	needs string
	// The first runner is wouldbe; the ratios are to each of the others.
	runners []runner
}

// A runner is a timed command, with shell scripts around it that are not timed.
type runner struct {
	name          string
	before, after string
	command       []string
}

type bench struct{ dir string }

func main() {
	cache, _ := os.UserCacheDir()
	dir := flag.String("dir", filepath.Join(cache, "wouldbe-bench"), "where to work")
	only := flag.String("only", "", "run the races that match this regular expression")
	large := flag.Bool("large", false, "also run the races on a million files")
	flag.Parse()
	if err := run(*dir, flag.Arg(0), *only, *large); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(dir, binary, only string, large bool) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "home"), 0o700); err != nil {
		return err
	}
	for name, value := range map[string]string{
		"HOME": filepath.Join(dir, "home"), "WOULDBE_HOME": filepath.Join(dir, "state"), "B": dir, "GOSRC": strings.TrimSpace(string(goroot)) + "/src",
		"PATH": filepath.Dir(binary) + ":" + os.Getenv("PATH"), "XDG_CACHE_HOME": "", "XDG_CONFIG_HOME": "", "GOCACHE": "", "GOFLAGS": "-buildvcs=false",
		"GIT_AUTHOR_NAME": "bench", "GIT_AUTHOR_EMAIL": "bench@example.invalid", "GIT_COMMITTER_NAME": "bench", "GIT_COMMITTER_EMAIL": "bench@example.invalid",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	b := bench{dir}
	// Some races copy from these.
	sources := []tree{generated(1000), generated(100_000)}
	if large {
		sources = append(sources, generated(1e6))
	}
	for _, t := range sources {
		if _, err := t.ensure(dir); err != nil {
			return err
		}
	}
	fmt.Println("| Work | wouldbe | Peak memory | Peers (wouldbe's time as a multiple of theirs) |\n|---|---|---|---|")
	for _, r := range races(dir) {
		if _, err := exec.LookPath(r.needs); err != nil && r.needs != "" {
			continue
		}
		if wanted.MatchString(r.name) && (large || !r.large) {
			if err := b.race(r); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

// reset ends every session in the workspace and drops its log.
const reset = `for s in $(wouldbe list | awk 'NR > 1 { print $1 }'); do wouldbe discard -s "$s"; done; wouldbe gc --all; sync`

func (b bench) race(r race) error {
	dir, err := r.tree.ensure(b.dir)
	if err != nil {
		return err
	}
	runners := slices.DeleteFunc(r.runners, func(each runner) bool {
		_, err := exec.LookPath(each.command[0])
		return err != nil
	})
	if err := shell(dir, reset, r.setUp); err != nil {
		return err
	}
	times := make([][]time.Duration, len(runners))
	var peak int64
	for range r.rounds {
		for i, each := range runners {
			took, memory, err := each.time(dir)
			if err != nil {
				return err
			}
			if times[i] = append(times[i], took); i == 0 {
				peak = max(peak, memory)
			}
		}
	}
	var peers []string
	for i := 1; i < len(runners); i++ {
		peers = append(peers, fmt.Sprintf("%s %s (%.2fx)", runners[i].name, show(median(times[i])), float64(median(times[0]))/float64(median(times[i]))))
	}
	fmt.Printf("| %s | %s | %d MB | %s |\n", r.name, show(median(times[0])), peak/1000, strings.Join(peers, "; "))
	return shell(dir, r.tearDown, reset)
}

// time returns how long the command took, and its peak memory in kB.
func (r runner) time(dir string) (time.Duration, int64, error) {
	if err := shell(dir, r.before); err != nil {
		return 0, 0, err
	}
	log, err := os.CreateTemp("", "wouldbe-bench")
	if err != nil {
		return 0, 0, err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	cmd := exec.Command(r.command[0], r.command[1:]...)
	cmd.Dir, cmd.Stderr = dir, log
	began := time.Now()
	err = cmd.Run()
	took := time.Since(began)
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return 0, 0, fmt.Errorf("%q: %w\n%s", r.command, err, said[max(0, len(said)-2000):])
	}
	return took, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss, shell(dir, r.after)
}

func shell(dir string, scripts ...string) error {
	for _, script := range scripts {
		if script == "" {
			continue
		}
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", script, err, out)
		}
	}
	return nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func show(d time.Duration) string {
	switch {
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
