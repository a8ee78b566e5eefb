package commit

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// A NameError means that a filesystem cannot hold a new file's name, as exFAT cannot hold one with a colon.
type NameError struct{ Path tree.Path }

func (e *NameError) Error() string { return string(e.Path) + ": this filesystem cannot hold that name" }

// blameName returns a *NameError if a new name is what made the job fail with err, and otherwise err. Some
// filesystems refuse a name with ENOENT, which passes for a race with the user, so only a trial can tell.
func (p *plan) blameName(err error) error {
	var failed tree.Path
	if race, ok := errors.AsType[*RaceError](err); ok {
		failed = race.Path
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		failed = tree.Path(pathErr.Path)
	}
	isNewName := func(e tree.Edit) bool { return e.Path == failed && !e.Old.Exists() }
	for _, s := range p.swaps {
		if slices.ContainsFunc(s.edits, isNewName) && s.site.refuses(failed.Base()) {
			return &NameError{failed}
		}
	}
	return err
}

// refuses tries a name in the staging directory, which is removed when the failed job is rolled back.
func (s *site) refuses(name string) bool {
	trial := s.stage.Join("trial")
	if os.MkdirAll(string(trial), 0o700) != nil {
		return false
	}
	err := unix.Mkdir(string(trial.Join(name)), 0o700)
	return slices.Contains([]error{unix.ENOENT, unix.EINVAL, unix.EILSEQ}, err)
}
