// Package pnpm works out where pnpm keeps its store of packages outside a session.
//
// pnpm chooses its store by trying a hard link from the project, and refuses a node_modules that
// was installed from another store. A session has mounts of its own, which links cannot cross, so
// pnpm must be told what it would have chosen.
package pnpm

import (
	"cmp"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A User is the environment in which pnpm would run.
type User struct {
	Env  []string
	Home tree.Path
}

// A Store is where the versions of pnpm that read the same settings keep their packages.
type Store struct {
	// Dir holds one directory for each layout. It is spelled as pnpm would spell it, links included.
	Dir tree.Path
	// Variable is the environment variable that tells those versions where the store is.
	Variable string
	// Old is set for the store of pnpm 10 and earlier. npm reads the Variable of those versions too, and warns about it.
	Old bool
	// Fixed means that a setting names Dir, so pnpm finds it without trying a link.
	Fixed bool
}

// Layouts returns the directories in the store that hold packages.
func (s Store) Layouts() []tree.Path {
	if s.Old {
		return []tree.Path{s.Dir.Join("v3"), s.Dir.Join("v10")}
	}
	return []tree.Path{s.Dir.Join("v11")}
}

// Stores returns the stores that the old and the current versions of pnpm would use for a project.
func (u User) Stores(project tree.Path) []Store {
	config := u.dir("XDG_CONFIG_HOME", ".config").Join("pnpm")
	userRC := tree.Path(cmp.Or(u.config("npm_config_userconfig"), string(u.Home.Join(".npmrc"))))
	ofWorkspace := readSetting(project.Join("pnpm-workspace.yaml"), yamlSetting)

	old := Store{Old: true, Variable: u.spelling("npm_config_store_dir")}
	current := Store{Variable: u.spelling("pnpm_config_store_dir")}
	u.locate(&old, project, cmp.Or(ofWorkspace, u.get(old.Variable),
		readSetting(project.Join(".npmrc"), iniSetting), readSetting(userRC, iniSetting), readSetting(config.Join("rc"), iniSetting)))
	u.locate(&current, project, cmp.Or(u.get(current.Variable), ofWorkspace, readSetting(config.Join("config.yaml"), yamlSetting)))
	return []Store{old, current}
}

// locate fills in where a store is, given the value of the setting store-dir, which may be empty.
func (u User) locate(s *Store, project tree.Path, setting string) {
	setting = u.expand(setting)
	inHome, fromHome := strings.CutPrefix(setting, "~/")
	switch {
	case fromHome: // Some versions of pnpm try a link even for a setting that starts with ~/.
		s.Dir, s.Fixed = join(u.Home, inHome), !canLink(project, u.Home)
	case filepath.IsAbs(setting):
		s.Dir, s.Fixed = join("/", setting), true
	case setting != "":
		s.Dir, s.Fixed = join(project, setting), true
	case canLink(project, u.DataDir()):
		s.Dir = u.DataDir().Join("store")
	default:
		top := topLinkable(project)
		if s.Dir = top.Join(".pnpm-store"); top == project && !s.Old {
			s.Dir = u.storeInProject(project)
		}
	}
	if IsLayout(s.Dir.Base()) {
		s.Dir = s.Dir.Dir()
	}
}

// storeInProject returns the store of a project that is a filesystem of its own. pnpm 12 has moved
// it into node_modules, though that version shares its settings and layout with pnpm 11.
func (u User) storeInProject(project tree.Path) tree.Path {
	if installed, ok := InstalledFrom(project); ok && !installed.Old && installed.Dir.Below(project) {
		return installed.Dir
	}
	if u.majorVersion(project) == 11 {
		return project.Join(".pnpm-store")
	}
	return project.Join("node_modules/.pnpm-store")
}

// DataDir returns what pnpm calls its home directory.
func (u User) DataDir() tree.Path {
	if dir := u.get("PNPM_HOME"); filepath.IsAbs(dir) {
		return join("/", dir)
	}
	return u.dir("XDG_DATA_HOME", ".local/share").Join("pnpm")
}

// HasPnpm reports whether the user has ever run pnpm, or could.
func (u User) HasPnpm() bool { return exists(u.DataDir()) || u.program() != "" }

func (u User) get(name string) string {
	for _, pair := range u.Env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// spelling returns the name of a setting's variable: in capitals if the user has set that one, and otherwise as given.
func (u User) spelling(name string) string {
	if upper := strings.ToUpper(name); u.get(upper) != "" {
		return upper
	}
	return name
}

func (u User) config(name string) string { return u.get(u.spelling(name)) }

// dir returns the directory that a variable names, or else its default in the home directory.
func (u User) dir(variable, inHome string) tree.Path {
	if dir := u.get(variable); filepath.IsAbs(dir) {
		return join("/", dir)
	}
	return u.Home.Join(inHome)
}

// canLink reports whether a file of project could be linked into dir, once dir is made. Trying the
// link, as pnpm does, would write to real directories.
func canLink(project, dir tree.Path) bool {
	for dir != "/" && !exists(dir) {
		dir = dir.Dir()
	}
	var from, to unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, string(project), 0, unix.STATX_MNT_ID, &from) != nil ||
		unix.Statx(unix.AT_FDCWD, string(dir), 0, unix.STATX_MNT_ID, &to) != nil {
		return false
	}
	// The subvolumes of btrfs share a mount, and differ in their device.
	sameDevice := from.Dev_major == to.Dev_major && from.Dev_minor == to.Dev_minor
	return sameDevice && from.Mnt_id == to.Mnt_id && unix.Access(string(dir), unix.W_OK) == nil
}

// topLinkable returns the outermost directory around project that its files could be linked into.
func topLinkable(project tree.Path) tree.Path {
	top := project
	for dir := project; dir != "/"; {
		if dir = dir.Dir(); canLink(project, dir) {
			top = dir
		}
	}
	return top
}

func join(dir tree.Path, rel string) tree.Path { return tree.Path(filepath.Join(string(dir), rel)) }

func exists(path tree.Path) bool {
	return unix.Access(string(path), unix.F_OK) == nil
}
