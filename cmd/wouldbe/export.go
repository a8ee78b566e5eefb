package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/session"
)

type exportOptions struct {
	selection              session.Selection
	format, output, prefix string
}

func newExport(a *app) *cobra.Command {
	var opts exportOptions
	cmd := &cobra.Command{
		Use:   "export [PATH...]",
		Short: "Write the changes as a bundle, a patch or an OCI layer",
		Long: `Write everything, or what is named, to a file. The session is kept. A bundle loses nothing, and
wouldbe import makes it a session that merges on any machine. A patch is for git apply. An OCI layer
is a tar archive with whiteouts, compressed if the file's name ends in .gz or .tgz.`,
		Example: `  wouldbe export -s fix -o fix.bundle
  wouldbe export --format patch src | git -C ../other apply
  wouldbe export --format oci --prefix /app -o layer.tar.gz
  ssh builder 'cd app && wouldbe export -s fix' | wouldbe import -`,
		PreRunE: refuseEmpty("format", "output", "prefix"),
		RunE: a.onSession(func(ctx context.Context, t target, args []string) error {
			if err := a.fillSelection(t, &opts.selection, args, nil); err != nil {
				return err
			}
			return a.export(ctx, t, opts)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.format, "format", "", "the `FORMAT`: bundle, patch or oci (default: by the file's name, or else bundle)")
	flags.StringVarP(&opts.output, "output", "o", "-", "the `FILE` to write; - is standard output")
	flags.StringVar(&opts.prefix, "prefix", "", "the `DIR` of the workspace in an OCI layer (default: its own path)")
	globFlags(cmd, &opts.selection)
	return cmd
}

func (o exportOptions) outputEndsIn(suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(o.output, suffix) })
}

func (a *app) export(ctx context.Context, t target, opts exportOptions) error {
	switch {
	case opts.format != "":
	case opts.outputEndsIn(".patch", ".diff"):
		opts.format = "patch"
	case opts.outputEndsIn(".tar", ".tar.gz", ".tgz"):
		opts.format = "oci"
	default:
		opts.format = "bundle"
	}
	write := map[string]func(io.Writer) error{
		"bundle": func(w io.Writer) error { return t.s.ExportBundle(ctx, w, opts.selection) },
		"patch":  func(w io.Writer) error { return a.exportPatch(ctx, w, t, opts.selection) },
		"oci":    func(w io.Writer) error { return exportLayer(ctx, w, t, opts) },
	}[opts.format]
	switch {
	case write == nil:
		return hint.New(fmt.Sprintf("%q is not a format", opts.format), "use bundle, patch or oci")
	case opts.prefix != "" && opts.format != "oci":
		return hint.New("--prefix is only for a layer", "add --format oci")
	case opts.output != "-":
		return writeAtomically(opts.output, write)
	case opts.format != "patch" && isTerminal(a.stdout):
		return hint.New("this format is binary, and standard output is a terminal", "name a file with -o")
	}
	return write(a.stdout)
}

func exportLayer(ctx context.Context, w io.Writer, t target, opts exportOptions) error {
	if !opts.outputEndsIn(".gz", ".tgz") {
		return t.s.ExportLayer(ctx, w, opts.selection, opts.prefix)
	}
	z := gzip.NewWriter(w)
	if err := t.s.ExportLayer(ctx, z, opts.selection, opts.prefix); err != nil {
		return err
	}
	return z.Close()
}

// writeAtomically replaces a file only once the new one is complete and synced, because the user may
// discard the session next. If path is not a regular file, as with a pipe, it is written to directly.
func writeAtomically(path string, write func(io.Writer) error) error {
	mode := os.FileMode(0o666)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	} else if err == nil {
		mode = info.Mode().Perm()
	}
	temp := filepath.Join(filepath.Dir(path), ".wouldbe-export-"+store.NewID())
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return hint.With(fmt.Errorf("%s cannot be written: %w", path, errors.Unwrap(err)), "name another file with -o")
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return store.Sync(filepath.Dir(path))
}
