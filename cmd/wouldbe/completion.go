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

// A wordFinder returns candidates for completing a prefix. It may return words that do not match.
type wordFinder func(ctx context.Context, w *session.Workspace, prefix string) ([]string, error)

// addCompletions is called only when a shell asks, so that no other start pays for it.
func (a *app) addCompletions(root *cobra.Command) {
	fixed := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	dirs := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	sessions, checkpoints, paths := a.complete(sessionNames), a.complete(a.checkpointNames), a.complete(a.changedPaths)
	flags := map[string]cobra.CompletionFunc{
		"session": sessions, "against": sessions, "from": checkpoints, "to": checkpoints, "at": checkpoints, "hunk": paths,
		"workspace": dirs, "color": fixed(colorChoices()...), "backend": fixed(session.Backends()...),
		"on-conflict": fixed("abort", "skip", "real", "session", "markers"), "format": fixed("bundle", "patch", "oci"),
		"net": fixed("open", "off", "allow", "ask"),
	}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.Annotations[runsCommand] != "" {
			_ = cmd.RegisterFlagCompletionFunc("from", a.complete(branchNames)) // The first to be registered stays.
		}
		for name, complete := range flags {
			if cmd.LocalFlags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete) // This fails only if the flag has a completion already.
			}
		}
		switch _, operands, _ := strings.Cut(cmd.Use, " "); {
		case cmd.Name() == "rewind":
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
				if len(args) == 0 {
					return checkpoints(cmd, args, prefix)
				}
				return paths(cmd, args, prefix)
			}
		case operands == "[PATH...]":
			cmd.ValidArgsFunction = paths
		case cmd.Name() == "undo":
			cmd.ValidArgsFunction = a.complete(undoableIDs)
		case operands == "" && !cmd.HasSubCommands():
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

func (a *app) complete(find wordFinder) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) (words []string, directive cobra.ShellCompDirective) {
		directive = cobra.ShellCompDirectiveNoFileComp
		if a.inside != nil {
			return nil, directive
		}
		// An error, such as there being no session, only means that there is nothing to offer.
		if w, err := session.Open(cmd.Context(), session.Options{Dir: a.workspaceDir}); err == nil {
			words, _ = find(cmd.Context(), w, prefix)
		}
		words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) || !safeToComplete(word) })
		if slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(word, "/") }) {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return words, directive
	}
}

// safeToComplete reports whether a word can be given to a completion script. A session's command chooses
// the names of paths, and the scripts pass each word through the shell's expansion.
func safeToComplete(word string) bool {
	hasControlCharacters := text.Escape(word) != word
	hasShellSyntax := strings.ContainsAny(word, "$`<>\t\n")
	isCobraMessage := strings.HasPrefix(word, "_activeHelp_")
	return !hasControlCharacters && !hasShellSyntax && !isCobraMessage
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
	s, err := w.Session(a.requestedName())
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

// changedPaths completes a changed path up to its next slash, as a shell does for files.
func (a *app) changedPaths(ctx context.Context, w *session.Workspace, prefix string) (paths []string, err error) {
	s, err := w.Session(a.requestedName())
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
	dir = strings.TrimSuffix(a.absolutePath(filepath.Clean(dir)), "/") + "/"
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
