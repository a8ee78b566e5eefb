package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

func newCompletion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completion script",
		Long: `Print a script that completes verbs, flags, session names, checkpoints and changed paths. The
packages and make install put these in place already.`,
		Example: `  source <(wouldbe completion bash)
  wouldbe completion zsh > "${fpath[1]}/_wouldbe"
  wouldbe completion fish > ~/.config/fish/completions/wouldbe.fish`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE:      func(cmd *cobra.Command, args []string) error { return writeCompletion(a.stdout, cmd.Root(), args[0]) },
	}
}

func writeCompletion(w io.Writer, root *cobra.Command, shell string) error {
	switch shell {
	case "bash":
		return root.GenBashCompletionV2(w, true)
	case "zsh":
		return root.GenZshCompletion(w)
	case "fish":
		return root.GenFishCompletion(w, true)
	}
	return hint.New(fmt.Sprintf("there is no completion for %q", shell), "use bash, zsh or fish")
}

// A source finds the words that may follow a prefix.
type source func(ctx context.Context, w *session.Workspace, prefix string) ([]string, error)

// addCompletions is called only when a shell asks, so that no other start pays for it.
func (a *app) addCompletions(root *cobra.Command) {
	fixed := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	dirs := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	sessions, checkpoints, paths := a.complete(sessionNames), a.complete(a.checkpointNames), a.complete(a.changedPaths)
	flags := map[string]cobra.CompletionFunc{
		"session": sessions, "against": sessions, "from": checkpoints, "to": checkpoints, "at": checkpoints, "hunk": paths,
		"workspace": dirs, "color": fixed("auto", "always", "never"), "backend": fixed(backendNames()...),
		"on-conflict": fixed("abort", "skip", "real", "session", "markers"), "format": fixed("bundle", "patch", "oci"),
		"net": fixed("open", "off", "allow", "ask"),
	}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		for name, complete := range flags {
			if cmd.LocalFlags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that is not there
			}
		}
		switch _, takes, _ := strings.Cut(cmd.Use, " "); {
		case cmd.Name() == "rewind":
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
				if len(args) == 0 {
					return checkpoints(cmd, args, prefix)
				}
				return paths(cmd, args, prefix)
			}
		case takes == "[PATH...]":
			cmd.ValidArgsFunction = paths
		case cmd.Name() == "undo":
			cmd.ValidArgsFunction = a.complete(undoableIDs)
		case takes == "" && !cmd.HasSubCommands():
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

func (a *app) complete(from source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) (words []string, directive cobra.ShellCompDirective) {
		directive = cobra.ShellCompDirectiveNoFileComp
		if a.host != nil {
			return nil, directive
		}
		// With no session to go by, there is just nothing to offer.
		if w, err := session.Open(cmd.Context(), session.Options{Dir: a.workspaceDir}); err == nil {
			words, _ = from(cmd.Context(), w, prefix)
		}
		// A session chooses these names, and the scripts pass words through the shell's own expansion.
		words = slices.DeleteFunc(words, func(word string) bool {
			return !strings.HasPrefix(word, prefix) || text.Escape(word) != word || strings.ContainsAny(word, "$`<>\t\n") || strings.HasPrefix(word, "_activeHelp_")
		})
		if slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(word, "/") }) {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return words, directive
	}
}

func sessionNames(_ context.Context, w *session.Workspace, _ string) ([]string, error) {
	return w.Names()
}

func undoableIDs(_ context.Context, w *session.Workspace, _ string) (ids []string, err error) {
	entries, err := w.Log()
	for _, e := range entries {
		if e.Kind != session.KindUndo && e.UndoneBy == 0 {
			ids = append(ids, fmt.Sprint(e.ID))
		}
	}
	return ids, err
}

func (a *app) checkpointNames(ctx context.Context, w *session.Workspace, _ string) (names []string, err error) {
	s, err := w.Session(a.name())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	checkpoints, err := s.Checkpoints(ctx)
	for _, cp := range checkpoints {
		names = append(names, cp.Name)
	}
	return names, err
}

// changedPaths offers one more name at a time, as a shell does for files.
func (a *app) changedPaths(ctx context.Context, w *session.Workspace, prefix string) (paths []string, err error) {
	s, err := w.Session(a.name())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	r, err := s.Review(ctx)
	if err != nil {
		return nil, err
	}
	typed, _ := filepath.Split(prefix)
	dir := typed
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		dir = filepath.Join(os.Getenv("HOME"), rest)
	}
	dir = strings.TrimSuffix(a.absolute(filepath.Clean(dir)), "/") + "/"
	for _, c := range r.WithoutRenames().Changes {
		path := c.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(w.Dir(), path)
		}
		if rest, ok := strings.CutPrefix(path, dir); ok {
			paths = append(paths, typed+strings.SplitAfterN(rest, "/", 2)[0])
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
