package head

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// UpdateTold lets one process at a time see and replace the word that the user was last told of a run's outcome.
// update gets "" if nothing was told of the run that began then, and returns "" to change nothing. If the word cannot be
// read, as on a full disk, update is not called.
func UpdateTold(h *Handle, began time.Time, update func(told string) string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	f, err := store.Lock(ctx, string(h.Dir.ToldFile()), nil)
	if err != nil {
		return
	}
	defer f.Close()
	var run int64
	var told string
	if _, err := fmt.Fscanf(io.LimitReader(f, 128), "wouldbe told 1\n%d %s\n", &run, &told); err != nil || run != began.UnixNano() {
		told = ""
	}
	if told = update(told); told != "" {
		_, _ = f.WriteAt(fmt.Appendf(nil, "wouldbe told 1\n%20d %10s\n", began.UnixNano(), told), 0) // At worst it is told twice.
	}
}
