package vm

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
	"github.com/wouldbe-cli/wouldbe/internal/vm/sudo"
)

// maxSearched bounds the search for unreadable system files, which goes breadth first.
const maxSearched = 30_000

// A standInSet holds stand-ins by path.
type standInSet struct {
	byPath map[string]protocol.StandIn
	// exempt are the places that get no stand-ins.
	exempt []string
}

// standIns returns what the guest has in place of some of the host's system files, parents first.
func standIns(release string, hasNetwork bool, exempt []string) (list []protocol.StandIn) {
	set := standInSet{map[string]protocol.StandIn{}, exempt}
	set.addUnreadable("/etc", "/root", "/var")
	set.addShadow("/etc/shadow", "/etc/passwd", func(fields []string) string { return fields[0] + ":*:::::::" })
	set.addShadow("/etc/gshadow", "/etc/group", func(fields []string) string { return fields[0] + ":*::" + fields[len(fields)-1] })
	// The first of these stays in front if the real sudo is installed later.
	set.addLink("/usr/local/bin/sudo", protocol.Program)
	set.addLink("/usr/bin/sudo", protocol.Program)
	if unix.Access(sudo.Podman, unix.X_OK) == nil {
		set.addLink("/usr/local/bin/podman", protocol.Program)
	}
	set.addLink("/lib/modules/"+release, modulesInRun)
	if hasNetwork {
		resolvConf, _ := os.ReadFile("/etc/resolv.conf") // Without it, there are only no domains to search.
		set.add(protocol.StandIn{Path: "/etc/resolv.conf", Mode: unix.S_IFREG | 0o644, Data: withQEMUsNameServer(string(resolvConf))})
	}
	for _, path := range slices.Sorted(maps.Keys(set.byPath)) {
		list = append(list, set.byPath[path])
	}
	return list
}

// add adds a stand-in, and the directories above it with their real owners and modes.
func (set standInSet) add(s protocol.StandIn) {
	if withinAny(s.Path, set.exempt) {
		return
	}
	set.byPath[s.Path] = s
	for dir := filepath.Dir(s.Path); dir != "/" && set.byPath[dir].Path == ""; dir = filepath.Dir(dir) {
		parent, exists := emptyStandIn(dir)
		if !exists {
			parent.Mode = unix.S_IFDIR | 0o755
		}
		set.byPath[dir] = parent
	}
}

// emptyStandIn returns an empty stand-in with a real entry's type, mode and owner.
func emptyStandIn(path string) (s protocol.StandIn, exists bool) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	return protocol.StandIn{Path: path, Mode: st.Mode, UID: int(st.Uid), GID: int(st.Gid)}, err == nil
}

func (set standInSet) addLink(path, target string) {
	set.add(protocol.StandIn{Path: inRealDir(path), Mode: unix.S_IFLNK, Data: target})
}

// inRealDir follows the symlinks above a path, as far as its directories exist.
func inRealDir(path string) string {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		dir = inRealDir(filepath.Dir(path))
	}
	return filepath.Join(dir, filepath.Base(path))
}

// addUnreadable adds an empty stand-in for each file and directory that the user cannot read. The guest's root could not
// open the real one either, and a package manager needs such files for its locks and logs.
func (set standInSet) addUnreadable(queue ...string) {
	for i := 0; i < len(queue); i++ {
		path := queue[i]
		s, exists := emptyStandIn(path)
		isDir, isFile := s.Mode&unix.S_IFMT == unix.S_IFDIR, s.Mode&unix.S_IFMT == unix.S_IFREG
		switch {
		case !exists || withinAny(path, set.exempt):
		case isFile && unix.Access(path, unix.R_OK) != nil, isDir && unix.Access(path, unix.R_OK|unix.X_OK) != nil:
			s.Opaque = isDir
			set.add(s)
		case isDir && len(queue) < maxSearched:
			entries, _ := os.ReadDir(path) // It may have been removed meanwhile.
			for _, entry := range entries {
				queue = append(queue, filepath.Join(path, entry.Name()))
			}
		}
	}
}

// addShadow fills the stand-in for a shadow file, if there is one, with a line for each account in the public file. su
// and useradd refuse an account without such a line.
func (set standInSet) addShadow(path, public string, lineFor func(fields []string) string) {
	s, isUnreadable := set.byPath[path]
	accounts, err := os.ReadFile(public)
	if !isUnreadable || err != nil || withinAny(public, set.exempt) {
		return
	}
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) > 1 {
			s.Data += lineFor(fields) + "\n"
		}
	}
	set.byPath[path] = s
}

// withQEMUsNameServer replaces the servers in a resolv.conf by QEMU's, which asks the host's. Those are often on the
// host's loopback interface.
func withQEMUsNameServer(resolvConf string) string {
	kept := "nameserver " + protocol.DNSAddress + "\n"
	for line := range strings.Lines(resolvConf) {
		if strings.HasPrefix(line, "domain") || strings.HasPrefix(line, "search") || strings.HasPrefix(line, "options") {
			kept += strings.TrimSpace(line) + "\n"
		}
	}
	return kept
}
