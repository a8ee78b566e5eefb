package commit

import (
	"errors"

	"github.com/wouldbe-cli/wouldbe/internal/relocate"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Relocate writes the new versions of the files of the job in dir, for a directory that has moved.
func Relocate(m *relocate.Move, dir tree.Path) error {
	_, journalErr := relocate.File(m, journalFormat, dir.Join("journal"), nil)
	_, receiptErr := relocate.File(m, receiptFormat, dir.Join("receipt"), nil)
	return errors.Join(journalErr, receiptErr)
}
