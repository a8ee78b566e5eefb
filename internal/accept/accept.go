// Package accept takes a listener's connections for as long as it is open.
package accept

import (
	"errors"
	"iter"
	"net"
	"time"
)

// retryAfter is the pause after an error. The process is then short of descriptors or memory, which passes when some
// connection ends.
const retryAfter = 50 * time.Millisecond

// All yields each connection to l, until l is closed.
func All(l net.Listener) iter.Seq[net.Conn] {
	return func(yield func(net.Conn) bool) {
		for {
			conn, err := l.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(retryAfter)
			case !yield(conn):
				return
			}
		}
	}
}
