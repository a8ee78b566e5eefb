package layout

import (
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A mountTable holds the mounts that paths lead to, by mount point.
type mountTable map[string]*mountinfo.Info

func readMountTable(path string) (mountTable, error) {
	f, err := os.Open(path)
	if err != nil {
		if f, err = os.Open("/proc/self/mountinfo"); err != nil {
			return nil, err
		}
	}
	defer f.Close()
	mounts, err := mountinfo.GetMountsFromReader(f, nil)
	if err != nil {
		return nil, err
	}
	known := map[int]bool{}
	children := map[int][]*mountinfo.Info{}
	for _, m := range mounts {
		known[m.ID] = true
		if m.Parent != m.ID {
			children[m.Parent] = append(children[m.Parent], m)
		}
	}
	table := mountTable{}
	table.addVisible(slices.DeleteFunc(mounts, func(m *mountinfo.Info) bool {
		return known[m.Parent] && m.Parent != m.ID
	}), children)
	return table, nil
}

// addVisible adds each sibling that no other sibling covers, and then what is mounted on it.
func (t mountTable) addVisible(siblings []*mountinfo.Info, children map[int][]*mountinfo.Info) {
	points := map[string]bool{}
	for _, m := range siblings {
		points[m.Mountpoint] = true
	}
	for _, m := range siblings {
		covered := false
		for dir := m.Mountpoint; len(dir) > 1 && !covered; {
			dir = dir[:max(strings.LastIndexByte(dir, '/'), 1)]
			covered = points[dir]
		}
		if !covered {
			t[m.Mountpoint] = m
			t.addVisible(children[m.ID], children)
		}
	}
}

// below returns the outermost mount points strictly inside dir.
func (t mountTable) below(dir string) []string {
	var points []string
	for point := range t {
		if point != dir && wire.Within(point, dir) {
			points = append(points, point)
		}
	}
	// With a slash appended, a directory sorts immediately before the paths inside it.
	slices.SortFunc(points, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	var outermost []string
	for _, point := range points {
		if n := len(outermost); n == 0 || !wire.Within(point, outermost[n-1]) {
			outermost = append(outermost, point)
		}
	}
	return outermost
}

func isReadOnly(m *mountinfo.Info) bool {
	return strings.HasPrefix(m.Options, "ro") || slices.Contains(strings.Split(m.VFSOptions, ","), "ro")
}

// holdsFiles is false for filesystems whose entries are the kernel's controls.
func holdsFiles(m *mountinfo.Info) bool {
	switch m.FSType {
	case "proc", "sysfs", "devtmpfs", "devpts", "cgroup", "cgroup2", "autofs", "binfmt_misc", "bpf",
		"configfs", "debugfs", "efivarfs", "fusectl", "hugetlbfs", "mqueue", "nsfs", "pstore",
		"rpc_pipefs", "nfsd", "securityfs", "selinuxfs", "tracefs", "fuse.lxcfs":
		return false
	}
	return true
}
