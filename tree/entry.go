package tree

import "golang.org/x/sys/unix"

// Kind is the type of an entry. Its values are stored; never renumber them.
type Kind uint8

// The kinds of entry.
const (
	Absent Kind = iota
	File
	Directory
	Symlink
	Fifo
	Socket
	CharDevice
	BlockDevice
)

var kinds = [...]struct {
	name string
	bits uint32
}{
	{"nothing", 0}, {"file", unix.S_IFREG}, {"directory", unix.S_IFDIR}, {"symlink", unix.S_IFLNK},
	{"fifo", unix.S_IFIFO}, {"socket", unix.S_IFSOCK}, {"character device", unix.S_IFCHR}, {"block device", unix.S_IFBLK},
}

func (k Kind) String() string { return kinds[k].name }

// An Entry is all that is known of a path but a file's content. The zero Entry is absent.
type Entry struct {
	Kind     Kind
	Perm     uint32 // the low 12 mode bits
	UID, GID uint32
	Links    uint32
	Size     int64 // of a file; otherwise 0
	// Times are nanoseconds since the epoch. Btime is 0 where the filesystem keeps none.
	Mtime, Ctime, Btime int64
	// Ino is 0 for an entry that stands for no inode.
	Dev, Ino uint64
	Rdev     uint64
	Target   string // of a symlink
	Xattrs   Xattrs
}

// Exists reports whether there is anything at the path.
func (e Entry) Exists() bool { return e.Kind != Absent }

// IsDir reports whether e is a directory.
func (e Entry) IsDir() bool { return e.Kind == Directory }

// A Stamp changes whenever its inode does. It leaves out the device, which a reboot may renumber.
type Stamp struct {
	Ino        uint64
	Time, Size int64
	Mode       uint32
}

// Stamp returns e's stamp.
func (e Entry) Stamp() Stamp {
	s := Stamp{e.Ino, e.Ctime, e.Size, kinds[e.Kind].bits | e.Perm}
	if e.Perm&0o400 == 0 {
		s.Time = e.Mtime // reading such an entry moves its ctime: see withOwnerAccess
	}
	return s
}

// Unmodified reports whether e and later are one inode that was not changed in between.
func (e Entry) Unmodified(later Entry) bool { return e.Ino != 0 && e.Stamp() == later.Stamp() }

// SameInode reports whether e and later are one inode. The birth time reveals a reused inode number.
func (e Entry) SameInode(later Entry) bool {
	if e.Kind != later.Kind || e.Ino != later.Ino {
		return false
	}
	birthUnknown := e.Btime == 0 || later.Btime == 0
	return birthUnknown || e.Btime == later.Btime
}

func entryOf(st *unix.Statx_t) Entry {
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	e := Entry{
		Perm: uint32(st.Mode) & 0o7777, UID: st.Uid, GID: st.Gid, Links: st.Nlink,
		Mtime: nanos(st.Mtime), Ctime: nanos(st.Ctime),
		Dev: unix.Mkdev(st.Dev_major, st.Dev_minor), Ino: st.Ino, Rdev: unix.Mkdev(st.Rdev_major, st.Rdev_minor),
	}
	for k := range kinds {
		if kinds[k].bits == uint32(st.Mode)&unix.S_IFMT {
			e.Kind = Kind(k)
		}
	}
	if st.Mask&unix.STATX_BTIME != 0 {
		e.Btime = nanos(st.Btime)
	}
	if e.Kind == File {
		e.Size = int64(st.Size)
	}
	return e
}
