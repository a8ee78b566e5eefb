package commit

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/fsxattr"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A directory with a project quota gives its project to new entries, and an entry of another
// project cannot be renamed into it. A real file that is older than the quota has another project.

// editInodeAttrs calls edit with the attributes of a file or directory, and stores them if edit has
// changed them. It reports whether all that worked.
func editInodeAttrs(p tree.Path, edit func(*fsxattr.Attrs)) bool {
	file, err := os.OpenFile(string(p), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	attrs, err := fsxattr.Get(int(file.Fd()))
	if err != nil {
		return false
	}
	before := attrs
	edit(&attrs)
	return attrs == before || fsxattr.Set(int(file.Fd()), attrs) == nil
}

// acceptAnyProject lets the slots take old versions of any project. The new versions in them have
// inherited the right one by now. A failure here is ignored: it fails only a step that needs the
// change, and that step reports it.
func (p *plan) acceptAnyProject() {
	for _, dir := range p.asideDirs() {
		editInodeAttrs(dir, func(attrs *fsxattr.Attrs) { attrs.Flags &^= fsxattr.InheritsProject })
	}
}

// joinProject gives a step's old version the project of its real directory, so that it can be
// renamed back there. It reports whether that worked.
func joinProject(st step) bool {
	var project uint32
	return editInodeAttrs(st.Path.Dir(), func(attrs *fsxattr.Attrs) { project = attrs.Project }) &&
		editInodeAttrs(st.Slot, func(attrs *fsxattr.Attrs) { attrs.Project = project })
}
