package terminal

import (
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/wouldbe-cli/wouldbe/internal/screen"
)

// An Address says how to reach a Terminal.
type Address struct {
	// Socket is a path of any length.
	Socket string
	// Secret must be shown by whoever attaches. Older versions of Landlock let a command connect to a socket in a
	// directory whose files it cannot read.
	Secret string
}

// A request goes from an attached process to the terminal. The first one follows the secret, and has Size. Both
// directions use gob, so that a later release can add fields.
type request struct {
	Keys []byte
	Size *screen.Size
}

// A reply goes from the terminal to an attached process.
type reply struct {
	// Output and Leave are those of a screen.Update.
	Output, Leave string
	// Notices are lines that no attached process has been given before.
	Notices []string
}

// withShortPath calls use with another name for path, since a socket's address holds only 108 bytes.
func withShortPath[T any](path string, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return result, err
	}
	defer dir.Close()
	return use(&net.UnixAddr{Net: "unix", Name: "/proc/self/fd/" + strconv.Itoa(int(dir.Fd())) + "/" + filepath.Base(path)})
}
