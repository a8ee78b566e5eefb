package ide

import (
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// likeVSCode are the editors that take VS Code's arguments, in the order in which they are looked for.
func likeVSCode() []string { return []string{"code", "code-insiders", "codium", "cursor", "windsurf"} }

func zeds() []string { return []string{"zed", "zeditor"} }

// Installed returns the first desktop editor on PATH that can work over SSH, or "".
func Installed() string {
	for _, name := range slices.Concat(likeVSCode(), zeds()) {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return ""
}

// WorksOverSSH reports whether a desktop editor opens a project on an SSH host.
func WorksOverSSH(editor string) bool {
	return slices.Contains(slices.Concat(likeVSCode(), zeds()), filepath.Base(editor))
}

// NeedsDesktop reports whether an editor opens a window, or talks to one that is open. Inside a session it would
// either fail or edit the real file.
func NeedsDesktop(editor string) bool {
	const others = `subl sublime_text gedit gnome-text-editor kate kwrite mousepad pluma xed geany gvim mvim neovide emacsclient nvr
idea goland pycharm webstorm clion rustrover atom pulsar lapce xdg-open flatpak`
	return WorksOverSSH(editor) || slices.Contains(strings.Fields(others), filepath.Base(editor))
}

// Args returns the arguments that make an editor open a directory on a host. file, unless it is "", is opened too.
// Both are absolute.
func Args(editor, host, dir, file string) []string {
	paths := []string{dir}
	if file != "" {
		paths = append(paths, file)
	}
	switch name := filepath.Base(editor); {
	case slices.Contains(likeVSCode(), name):
		// A bare path with a dot in its name would be taken for a file.
		args := []string{"--folder-uri", "vscode-remote://ssh-remote+" + host + escaped(dir)}
		if file != "" {
			args = append(args, "--file-uri", "vscode-remote://ssh-remote+"+host+escaped(file))
		}
		return args
	case name == "emacs" || name == "emacsclient":
		return []string{"/ssh:" + host + ":" + paths[len(paths)-1]}
	case slices.Contains([]string{"vim", "gvim", "nvim"}, name):
		return []string{"scp://" + host + "/" + dir + "/"}
	}
	for i, path := range paths {
		paths[i] = "ssh://" + host + escaped(path)
	}
	return paths
}

func escaped(path string) string { return (&url.URL{Path: path}).EscapedPath() }
