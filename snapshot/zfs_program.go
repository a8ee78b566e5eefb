package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// errNoDataset means that zfs found no such dataset or snapshot.
var errNoDataset = errors.New("dataset does not exist")

// runZFS runs the zfs program and returns its output. The call cannot be cancelled, because the kernel
// would finish the request anyway, perhaps after the caller had cleaned up.
func runZFS(args ...string) (string, error) {
	program, err := findZFS()
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "LC_ALL=C"), &stderr
	out, err := cmd.Output()
	message, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	switch {
	case err == nil:
		return strings.TrimSuffix(string(out), "\n"), nil
	case strings.HasSuffix(message, errNoDataset.Error()):
		return "", fmt.Errorf("zfs %s %s: %w", args[0], args[len(args)-1], errNoDataset)
	case message != "":
		return "", fmt.Errorf("zfs %s: %s", args[0], message)
	}
	return "", fmt.Errorf("zfs %s: %w", args[0], err)
}

func findZFS() (string, error) {
	// Debian keeps sbin off a user's PATH.
	for _, name := range []string{"zfs", "/usr/sbin/zfs", "/sbin/zfs"} {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", hint.New("the zfs program is not installed", "install it, or use --backend overlay")
}

// checkDelegation returns an error unless this user may make and destroy snapshots of the dataset.
func checkDelegation(dataset string) error {
	listing, err := runZFS("allow", dataset)
	if err != nil {
		return err
	}
	name, grantees := whoAmI()
	if own, inherited := delegated(listing, dataset, grantees); own["snapshot"] && inherited["destroy"] && inherited["mount"] {
		return nil
	}
	return hint.New(fmt.Sprintf("you may not make and destroy snapshots of the dataset %s", dataset),
		fmt.Sprintf("as root, run: zfs allow -u %s snapshot,destroy,mount '%s'", name, dataset))
}

// whoAmI returns the user's name, and every way in which `zfs allow` may refer to them.
func whoAmI() (name string, grantees []string) {
	name = strconv.Itoa(os.Geteuid())
	grantees = []string{"everyone", "user " + name, "user (unknown: " + name + ")"}
	if u, err := user.Current(); err == nil {
		name = u.Username
		grantees = append(grantees, "user "+name)
	}
	groups, _ := os.Getgroups() // If the groups are unknown, a grant to a group is merely missed.
	for _, gid := range append(groups, os.Getegid()) {
		id := strconv.Itoa(gid)
		grantees = append(grantees, "group "+id, "group (unknown: "+id+")")
		if g, err := user.LookupGroupId(id); err == nil {
			grantees = append(grantees, "group "+g.Name)
		}
	}
	return name, grantees
}

// delegated reads the output of `zfs allow`. It returns what the grantees may do to the dataset
// itself, and to its descendants, which for ZFS include its snapshots.
func delegated(listing, dataset string, grantees []string) (own, inherited map[string]bool) {
	sets := map[string][]string{}
	var local, below []string
	var here bool
	var section string
	for line := range strings.SplitSeq(listing, "\n") {
		if on, ok := strings.CutPrefix(line, "---- Permissions on "); ok {
			on, ok = strings.CutPrefix(on, dataset+" ")
			here = ok && strings.Trim(on, "-") == ""
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		if !strings.HasPrefix(line, "\t") {
			section = line
			continue
		} else if space < 0 {
			continue
		}
		who, granted := line[1:space], strings.Split(line[space+1:], ",")
		if section == "Permission sets:" {
			sets[who] = append(sets[who], granted...)
		} else if slices.Contains(grantees, who) {
			if strings.Contains(section, "Descendent") {
				below = append(below, granted...)
			}
			appliesToDataset := strings.Contains(section, "Descendent") // The section is of an ancestor.
			if here {
				appliesToDataset = strings.Contains(section, "Local")
			}
			if appliesToDataset {
				local = append(local, granted...)
			}
		}
	}
	return expandSets(local, sets), expandSets(below, sets)
}

func expandSets(pending []string, sets map[string][]string) map[string]bool {
	all := map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; !all[name] {
			all[name] = true
			pending = append(pending, sets[name]...)
		}
	}
	return all
}
