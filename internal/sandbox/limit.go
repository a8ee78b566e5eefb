package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// openFilesLimit returns the limit that Go has raised for this process, as it will for a supervisor.
func openFilesLimit() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return unix.RLIM_INFINITY
	}
	return limit.Cur
}

// outOfFiles reports whether err comes from the limit of open files. Of a supervisor's error, only
// the text is known.
func outOfFiles(err error) bool {
	return err != nil && strings.Contains(err.Error(), unix.EMFILE.Error())
}

// errOutOfFiles explains that the limit of open files is too low. It wraps neither ErrNoNamespaces nor
// ErrNoOverlay, because falling back to a weaker isolation would not help.
func errOutOfFiles(cause error) error {
	return hint.With(fmt.Errorf("the limit of %d open files is too low to start the command: %w", openFilesLimit(), cause), hint.OpenFiles)
}

// withinLimit leaves out, with a warning, the inherited descriptors that the command cannot be given.
// A descriptor keeps its number when the limit is lowered below it, but no new one can take that number.
func (s *Spec) withinLimit(inherited []int) []int {
	if len(inherited) == 0 {
		return nil
	}
	// Before an exec, Go moves each descriptor, the streams and a pipe of its own to numbers above the highest one.
	const streamsAndPipe = 5
	limit, moved := openFilesLimit(), len(inherited)+streamsAndPipe
	return slices.DeleteFunc(inherited, func(fd int) bool {
		tooHigh := uint64(fd+moved) >= limit
		if tooHigh {
			s.warn(fmt.Sprintf("descriptor %d is closed for the command: the limit of %d open files leaves no room for it; raise that with `ulimit -n`", fd, limit))
		}
		return tooHigh
	})
}
