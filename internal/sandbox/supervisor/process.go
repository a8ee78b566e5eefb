package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// A process is a process or thread as /proc describes it.
type process struct {
	pid, parent, group int
	state              byte
}

func readProcess(pid int) (process, error) {
	p := process{pid: pid}
	stat, err := os.ReadFile(procPath(pid, "stat"))
	if err != nil {
		return p, err
	}
	// The program's name comes first, in parentheses, and may hold anything.
	_, err = fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d %d", &p.state, &p.parent, &p.group)
	return p, err
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func numberedEntries(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// descendants lists every process of the sandbox but this one, parents first.
func descendants() []process {
	pids, err := numberedEntries("/proc")
	if err != nil {
		return nil
	}
	children := map[int][]process{}
	for _, pid := range pids {
		if p, err := readProcess(pid); err == nil {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	all := children[os.Getpid()]
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i].pid]...)
		delete(children, all[i].pid)
	}
	return all
}

// isRunning reports whether any thread of a process is neither stopped nor dead.
func isRunning(pid int) bool {
	threads, err := numberedEntries(procPath(pid, "task"))
	if err != nil {
		return false
	}
	for _, tid := range threads {
		if t, err := readProcess(tid); err == nil && !bytes.ContainsRune([]byte("TtZX"), rune(t.state)) {
			return true
		}
	}
	return false
}
