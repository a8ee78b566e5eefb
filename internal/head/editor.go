package head

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// editorServerDirs are where, under home, desktop editors install their servers.
const editorServerDirs = `.vscode-server .vscode-server-insiders .vscodium-server .cursor-server .windsurf-server .zed_server`

// editorStateFiles are what, under home, editors in a terminal remember between their runs.
const editorStateFiles = `.viminfo .vim/.netrwhist .local/state/nvim .local/share/nano .emacs.d/auto-save-list .config/emacs/auto-save-list
.config/micro/buffers .config/micro/backups .local/state/helix .local/state/vim`

func underHome(home tree.Path, names string) (paths []tree.Path) {
	for name := range strings.FieldsSeq(names) {
		if home != "" {
			paths = append(paths, home.Join(name))
		}
	}
	return paths
}

func editorPaths(home tree.Path) []tree.Path {
	return underHome(home, editorServerDirs+" "+editorStateFiles)
}

// EditorServerDirs returns the directories in which editors install their servers.
func EditorServerDirs(h *Head) []tree.Path { return underHome(h.meta.Home, editorServerDirs) }

// NoteEditor stores that the user's editor is about to run in the session. From then on its own files are no changes.
func NoteEditor(h *Head) error {
	if h.meta.HasEditor {
		return nil
	}
	h.meta.HasEditor = true
	for _, p := range editorPaths(h.meta.Home) {
		if h.AreaOf(p) != nil && h.HasOwnVersion(p) {
			h.meta.NotEditors = append(h.meta.NotEditors, p)
		}
	}
	h.Places = NewPlaces(h.Workspace, &h.meta)
	return h.SaveMetaDurably()
}
