package commit

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/containerd/continuity/sysx"
	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// An inode takes its SELinux label from the directory where it is made, and a rename keeps the label.
// So whatever is staged would land with the label of the state directory.

const (
	labelAttr = "security.selinux"
	selinuxFS = "/sys/fs/selinux"
)

// labelOf returns "" for an entry that is missing or has no label.
func labelOf(p tree.Path) string {
	label, _ := sysx.LGetxattr(string(p), labelAttr)
	return string(label)
}

// setLabel does its best. A policy or a filesystem that forbids relabelling does not stop a commit.
func setLabel(p tree.Path, label string) {
	if label != "" && label != labelOf(p) {
		_ = unix.Lsetxattr(string(p), labelAttr, []byte(label), 0)
	}
}

// label gives each staged entry the label that it must land with, and each copy of an old version
// the label of the original.
func (p *plan) label(ctx context.Context, copies []stagedEntry) error {
	for _, entry := range copies {
		setLabel(entry.at, labelOf(entry.real))
	}
	l := labeller{job: p.job, policy: loadedPolicy(), removed: sync.OnceValue(p.removedWithLabels)}
	return tree.Spread(ctx, len(p.swaps), func(from, to int) error {
		for _, s := range p.swaps[from:to] {
			// A real directory that is moved, or an old version that is moved back, has its labels.
			if keepsLabels := s.from != nil || s.prebuilt && p.job.Undoes != nil; !keepsLabels {
				l.labelSwap(s)
			}
		}
		return nil
	})
}

// removedWithLabels returns, by size, the labelled files that the job removes.
func (p *plan) removedWithLabels() map[int64][]tree.Edit {
	const maxOfOneSize = 16
	removed := map[int64][]tree.Edit{}
	for _, e := range p.job.Edits {
		removesFile := e.Old.Size > 0 && !e.New.Exists()
		if removesFile && len(removed[e.Old.Size]) < maxOfOneSize && labelOf(e.Path) != "" {
			removed[e.Old.Size] = append(removed[e.Old.Size], e)
		}
	}
	return removed
}

// A labeller chooses the labels of a job's new versions.
type labeller struct {
	job     Job
	policy  *labelPolicy
	removed func() map[int64][]tree.Edit
}

func (l labeller) labelSwap(s *swap) {
	for _, e := range s.edits {
		if linksToReal := e.New.Links > 1 && l.job.Links[e.New.Ino] != ""; linksToReal || !e.New.Exists() {
			continue
		}
		staged := s.slot.Join(e.Path.Rel(s.top().Path))
		label := l.earlierLabel(e)
		if label == "" && l.policy != nil {
			parent := staged.Dir()
			if staged == s.slot {
				parent = e.Path.Dir()
			}
			label = l.policy.labelForNew(labelOf(parent), e.Path.Base(), e.New.Kind)
		}
		setLabel(staged, label)
	}
}

// earlierLabel returns the label of the version that an edit replaces, brings back in an undo, or
// renames. It returns "" for a new entry.
func (l labeller) earlierLabel(e tree.Edit) string {
	if e.Old.Kind == e.New.Kind {
		return labelOf(e.Path)
	}
	if l.job.Undoes != nil {
		return labelOf(l.job.Undoes.Old(e.Path))
	}
	for _, from := range l.removed()[e.New.Size] {
		if same, _ := tree.SameContent(from.Old, e.New); same {
			return labelOf(from.Path)
		}
	}
	return ""
}

// A labelPolicy asks the kernel what label a new entry would get.
type labelPolicy struct {
	process string
	// classes holds the policy's number for each kind of entry.
	classes map[tree.Kind]string
}

// loadedPolicy returns nil on a machine where SELinux labels no new files.
func loadedPolicy() *labelPolicy {
	read := func(path string) string {
		text, _ := os.ReadFile(path)
		return strings.TrimRight(string(text), "\x00\n")
	}
	// A label has several fields. Without a policy, a process's label is the one word "kernel".
	policy := &labelPolicy{read("/proc/self/attr/current"), map[tree.Kind]string{}}
	if strings.Count(policy.process, ":") < 2 {
		return nil
	}
	for kind, class := range map[tree.Kind]string{
		tree.File: "file", tree.Directory: "dir", tree.Symlink: "lnk_file", tree.Fifo: "fifo_file",
		tree.Socket: "sock_file", tree.CharDevice: "chr_file", tree.BlockDevice: "blk_file",
	} {
		policy.classes[kind] = read(selinuxFS + "/class/" + class + "/index")
	}
	return policy
}

// labelForNew returns the label of a new entry in a directory that has dirLabel. Where the kernel
// cannot be asked, as in a container, labelForNew returns dirLabel, which is what policies mostly give.
func (l *labelPolicy) labelForNew(dirLabel, name string, kind tree.Kind) string {
	if dirLabel == "" {
		return ""
	}
	fd, err := unix.Open(selinuxFS+"/create", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return dirLabel
	}
	defer unix.Close(fd)
	question := fmt.Appendf(nil, "%s %s %s %s", l.process, strings.TrimRight(dirLabel, "\x00"), l.classes[kind], url.QueryEscape(name))
	if _, err := unix.Write(fd, question); err != nil {
		return dirLabel
	}
	var answer [4096]byte
	n, err := unix.Read(fd, answer[:])
	if err != nil || n == 0 {
		return dirLabel
	}
	return string(bytes.TrimRight(answer[:n], "\x00")) + "\x00"
}
