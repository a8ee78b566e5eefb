package change

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A DataDir is the data directory of a database server, such as a PostgreSQL cluster. Its files fit together only
// as they were at one moment, so its changes land, stay or are dropped as one.
type DataDir struct {
	// parts holds the directory itself, and then those that it links to for its log and its tablespaces.
	parts []tree.Path
	// control is a file that every run of the server writes.
	control tree.Path
}

// Path returns the directory itself.
func (d DataDir) Path() tree.Path { return d.parts[0] }

// Holds reports whether p is the data directory, or belongs to it.
func (d DataDir) Holds(p tree.Path) bool { return disk.InAny(p, d.parts) }

// controlFileBeside returns the control file, relative to its data directory, of the server that keeps an entry
// of this name at the top of that directory. For most names it returns "".
func controlFileBeside(name string) string {
	const postgres, mongoDB, innoDB = "global/pg_control", "WiredTiger.turtle", "ibdata1"
	switch name {
	case "global", "base", "PG_VERSION", "postgresql.conf", "postgresql.auto.conf", "postmaster.pid",
		"backup_label", "recovery.signal", "standby.signal":
		return postgres
	case mongoDB, innoDB:
		return name
	}
	if strings.HasPrefix(name, "pg_") {
		return postgres
	}
	return ""
}

// A DataDirFinder finds the data directories that some paths lie in. It goes by their names, and looks at the
// disk only for a name that a server uses.
type DataDirFinder struct {
	// Versions returns the versions that a path has besides the real one.
	Versions func(tree.Path) []*tree.Node
	// Found grows with the calls of Visit.
	Found []DataDir

	tried map[tree.Path]bool
}

// Visit notes the data directory, if there is one, that has p or the directory of p at its top.
func (f *DataDirFinder) Visit(p tree.Path) {
	f.visitEntry(p)
	f.visitEntry(p.Dir())
}

func (f *DataDirFinder) visitEntry(p tree.Path) {
	name := controlFileBeside(p.Base())
	if name == "" {
		return
	}
	dir := p.Dir()
	control := dir.Join(name)
	if f.tried[control] {
		return
	} else if f.tried == nil {
		f.tried = map[tree.Path]bool{}
	}
	f.tried[control] = true
	if slices.ContainsFunc(f.allVersions(control), func(n *tree.Node) bool { return n.Kind == tree.File }) {
		f.Found = append(f.Found, DataDir{parts: f.withLinkedDirs(dir), control: control})
	}
}

func (f *DataDirFinder) allVersions(p tree.Path) []*tree.Node {
	live, _ := tree.Live().Stat(p) // What cannot be looked at cannot be committed either.
	return append(f.Versions(p), &live)
}

// withLinkedDirs returns dir, and the directories elsewhere in which PostgreSQL keeps its log and its tablespaces.
func (f *DataDirFinder) withLinkedDirs(dir tree.Path) []tree.Path {
	links := []tree.Path{dir.Join("pg_wal")}
	tablespaces, _ := tree.Live().List(dir.Join("pg_tblspc")) // Other servers have no such directory.
	for _, name := range tablespaces {
		links = append(links, dir.Join("pg_tblspc/"+name))
	}
	parts := []tree.Path{dir}
	for _, link := range links {
		for _, n := range f.allVersions(link) {
			if n.Kind != tree.Symlink {
				continue
			}
			target := linkTarget(link, n.Target)
			overlaps := func(part tree.Path) bool { return target.In(part) || part.In(target) }
			if !slices.ContainsFunc(parts, overlaps) {
				parts = append(parts, target)
			}
		}
	}
	return parts
}

// linkTarget returns the path that a symlink leads to, whether or not that exists.
func linkTarget(link tree.Path, target string) tree.Path {
	if !path.IsAbs(target) {
		target = path.Join(string(link.Dir()), target)
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		return tree.Path(resolved)
	}
	return tree.Path(path.Clean(target))
}

// DataDirOf returns the data directory that holds a path, if the session has touched that directory.
func (p *Plan) DataDirOf(path tree.Path) (DataDir, bool) {
	for _, d := range p.dataDirs {
		if d.Holds(path) {
			return d, true
		}
	}
	return DataDir{}, false
}

// changesIn returns the changes of a data directory.
func (p *Plan) changesIn(d DataDir) (changes []*Change) {
	for _, part := range d.parts {
		changes = append(changes, p.Under(part)...)
	}
	return changes
}

// pickDataDirs picks all of each data directory in which anything is picked.
func (p *Plan) pickDataDirs(picks Picks, target func(*Change) *tree.Node) {
	for _, d := range p.dataDirs {
		picks.completeGroup(p.changesIn(d), target)
	}
}

// pruneDataDirs takes out of picks all of each data directory in which anything is not picked.
func (p *Plan) pruneDataDirs(picks Picks) {
	for _, d := range p.dataDirs {
		picks.pruneGroup(p.changesIn(d))
	}
}

// spreadConflicts makes a conflict of every change in a data directory that has one.
func (p *Plan) spreadConflicts() {
	for _, d := range p.dataDirs {
		changes := p.changesIn(d)
		first := slices.IndexFunc(changes, func(c *Change) bool { return c.Conflict != "" })
		if first < 0 {
			continue
		}
		why := "the database in " + d.Path().Base() + " lands only as a whole, and " + changes[first].Path.Base() + " is a conflict"
		for _, c := range changes {
			if c.Markable = false; c.Conflict == "" {
				c.Conflict = why
			}
		}
	}
}
