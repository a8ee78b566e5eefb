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

// A Stopped is a program that a rule has stopped. Its field names are stored.
type Stopped struct {
	Time          time.Time
	Rule, Command string
	Ran           bool
}

// StoppedLog returns the log of those in a file, which need not exist.
func StoppedLog(path string) *store.Log[Stopped] {
	return store.Format[Stopped]{Name: "stopped-programs", Version: 1}.Log(path)
}
