package bundle

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"

	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Header.Outdated travels in a second gzip member, which releases that do not know of it never read.

// outdatedFollows is the gzip comment of the first member if there is a second. Without it, a bundle that was cut
// short between the two would pass for whole.
const outdatedFollows = "outdated"

// encodeOutdated returns the content of the second member, which may take up to budget bytes.
func encodeOutdated(paths []tree.Path, budget int) ([]byte, error) {
	if len(paths) > maxEntries {
		return nil, tooLarge(text.Count(maxEntries, "path"))
	}
	list := appendNumbers(nil, uint64(len(paths)))
	for _, p := range paths {
		if err := checkOutdated(p); err != nil {
			return nil, err
		}
		list = appendString(list, string(p))
	}
	if len(list) > budget {
		return nil, tooLarge("512 MiB of names and attributes")
	}
	return list, nil
}

func writeMember(w io.Writer, content []byte) error {
	z := gzip.NewWriter(w)
	if _, err := z.Write(content); err != nil {
		return err
	}
	return z.Close()
}

// readOutdated reads the second member, whose strings may take up to budget bytes.
func readOutdated(r *bufio.Reader, budget int) (paths []tree.Path, err error) {
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	z.Multistream(false)
	d := &decoder{r: bufio.NewReader(z), budget: budget}
	for range d.number(maxEntries) {
		p := tree.Path(d.string(maxPath))
		if d.err != nil {
			break
		} else if err := checkOutdated(p); err != nil {
			return nil, err
		}
		paths = append(paths, p)
	}
	if d.err != nil {
		return nil, d.err
	}
	return paths, checkEnd(d.r)
}

func checkOutdated(p tree.Path) error {
	if err := checkSpelling(p); err != nil {
		return fmt.Errorf("%s: %w", text.Quote(string(p[:min(len(p), 200)])), err)
	}
	return nil
}
