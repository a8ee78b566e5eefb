package sandbox

import (
	"context"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
)

// searchDelay is how long a run lasts before it pays for the rest of the search.
const searchDelay = time.Second

// searchOn looks through what the start had no time for, in search of a writable file of another
// owner or group. The function that it returns ends the search or, after a command that failed,
// perhaps for that very reason, completes it.
func (s *Sandbox) searchOn(dir string) (finish func(failed bool)) {
	ctx, cancel := context.WithCancel(context.Background())
	hurry, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-ctx.Done():
			return
		case <-hurry:
		case <-time.After(searchDelay):
		}
		path := layout.FindForeign(ctx, dir)
		if path == "" {
			return
		}
		remedy := "later runs will find it in time"
		if err := os.WriteFile(s.spec.ForeignMark, nil, 0o600); err != nil {
			remedy = err.Error()
		}
		s.spec.warn(path + " has another owner or group, so this run cannot write to it; " + remedy)
	}()
	return func(failed bool) {
		defer cancel()
		if close(hurry); !failed {
			cancel()
		}
		<-done
	}
}
