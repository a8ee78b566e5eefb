package kernel

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

const (
	ownProgram = "/proc/self/exe"
	// cachePrefix starts the name of each cached file. Its number is the format's version.
	cachePrefix = "initramfs-1-"
	// keepOthersFor is how long the initramfs of another kernel or build stays after its last use.
	keepOthersFor = 24 * time.Hour
)

// Initramfs opens an archive with this program as its init, and with the named modules. It is built once, and kept
// in cacheDir.
func (m Modules) Initramfs(cacheDir string, names []string) (*os.File, error) {
	key, err := m.cacheKey(names)
	if err != nil {
		return nil, err
	}
	cached := filepath.Join(cacheDir, cachePrefix+key)
	if f, err := os.Open(cached); !errors.Is(err, fs.ErrNotExist) {
		_ = os.Chtimes(cached, time.Time{}, time.Now()) // At worst it is built again.
		return f, err
	}
	modules, err := m.withDependencies(names)
	if err != nil {
		return nil, err
	}
	f, err := buildInCache(cached, modules)
	if store.IsFull(err) {
		f, err = buildInMemory(modules) // The run may be the one that makes room.
	}
	if err != nil {
		return nil, fmt.Errorf("building the guest's initramfs: %w", err)
	}
	return f, nil
}

func buildInCache(cached string, modules []module) (*os.File, error) {
	cacheDir := filepath.Dir(cached)
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return nil, err
	}
	removeUnused(cacheDir)
	f, err := os.CreateTemp(cacheDir, "initramfs-unfinished-")
	if err != nil {
		return nil, err
	}
	if err = errors.Join(writeArchive(f, modules), f.Sync()); err == nil {
		err = os.Rename(f.Name(), cached)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	return f, nil
}

func buildInMemory(modules []module) (*os.File, error) {
	fd, err := unix.MemfdCreate("initramfs", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "initramfs")
	if err := writeArchive(f, modules); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// cacheKey changes whenever this program, the kernel or one of the modules is replaced.
func (m Modules) cacheKey(names []string) (string, error) {
	files := []string{ownProgram, m.kernel.Image}
	for _, name := range names {
		if m.files[name] != "" {
			files = append(files, m.files[name])
		}
	}
	sum := sha256.New()
	for _, file := range files {
		var st unix.Stat_t
		if err := unix.Stat(file, &st); err != nil {
			return "", &os.PathError{Op: "stat", Path: file, Err: err}
		}
		fmt.Fprintln(sum, file, st.Ino, st.Size, st.Mtim, st.Ctim)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12]), nil
}

// removeUnused only saves space, so it reports no error. A guest that is running has its file open.
func removeUnused(cacheDir string) {
	entries, _ := os.ReadDir(cacheDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepOthersFor {
			_ = os.Remove(filepath.Join(cacheDir, entry.Name()))
		}
	}
}

func writeArchive(to io.Writer, modules []module) error {
	program, err := os.ReadFile(ownProgram)
	if err != nil {
		return err
	}
	archive := cpioWriter{out: bufio.NewWriter(to)}
	for _, dir := range []string{"/dev", path.Dir(protocol.OwnDir), protocol.OwnDir, protocol.ModulesDir} {
		archive.add(dir, unix.S_IFDIR|0o755, 0, nil)
	}
	archive.add("/dev/console", unix.S_IFCHR|0o600, unix.Mkdev(5, 1), nil)
	archive.add(protocol.Program, unix.S_IFREG|unix.S_ISUID|0o755, 0, program)
	archive.add("/init", unix.S_IFLNK|0o777, 0, []byte(protocol.Program))
	for i, m := range modules {
		// The guest loads the modules in the order of their names.
		archive.add(fmt.Sprintf("%s/%03d-%s", protocol.ModulesDir, i, m.name), unix.S_IFREG|0o644, 0, m.content)
	}
	archive.add("TRAILER!!!", 0, 0, nil)
	return archive.out.Flush()
}

// A cpioWriter writes the "newc" format, which is the one that Linux reads. Flushing out reports any error.
type cpioWriter struct {
	out     *bufio.Writer
	entries int
}

func (w *cpioWriter) add(name string, mode uint32, device uint64, content []byte) {
	w.entries++
	name = strings.TrimPrefix(name, "/") + "\x00"
	header := []byte("070701")
	// The fields are inode, mode, owner, group, links, mtime, size, the holding device's two numbers, the entry's own
	// two, the name's size and a checksum.
	for _, field := range []int{w.entries, int(mode), 0, 0, 1, 0, len(content), 0, 0, int(unix.Major(device)), int(unix.Minor(device)), len(name), 0} {
		header = fmt.Appendf(header, "%08x", field)
	}
	for _, part := range [][]byte{append(header, name...), content} {
		_, _ = w.out.Write(part)
		_, _ = w.out.Write(make([]byte, -len(part)&3))
	}
}
