package sandbox

import (
	"context"
	"os"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/layout"
)

// searchDelay is how long a run must last before the search for foreign files goes on. A shorter run is spared the cost.
const searchDelay = time.Second

// continueForeignSearch looks in the background for a writable file of another owner or group, in the part
// of dir that the start had no time for. Call finish when the command has ended. After a success, finish
// cancels the search. After a failure, which such a file may have caused, it waits for the search to end.
func (s *Sandbox) continueForeignSearch(dir string) (finish func(failed bool)) {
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
		if err := os.WriteFile(s.spec.ForeignFlagFile, nil, 0o600); err != nil {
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
