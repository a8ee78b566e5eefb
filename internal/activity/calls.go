package activity

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// MaxCalls is how many calls one run records.
const MaxCalls = 100_000

// A Call is an agent's use of a tool. Its field names are stored.
type Call struct {
	Time        time.Time
	Tool, Input string
}

// CallLog returns the log of calls in a file, which need not exist.
func CallLog(path string) *store.Log[Call] {
	return store.Format[Call]{Name: "calls", Version: 1}.Log(path)
}

// ReadCalls returns the calls in such a file, oldest first.
func ReadCalls(path string) (calls []Call, err error) {
	err = CallLog(path).Read(func(c Call) { calls = append(calls, c) })
	return calls, err
}
