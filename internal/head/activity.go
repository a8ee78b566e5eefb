package head

import "github.com/wouldbe-cli/wouldbe/snapshot"

// An Activity changes whenever the head does.
type Activity struct {
	count       int
	ctime, Size int64
}

// ActivityOf sums up what a session's areas have touched.
func ActivityOf(touched [][]snapshot.Touch) (m Activity) {
	for _, touches := range touched {
		for _, t := range touches {
			m.count, m.Size = m.count+1, m.Size+t.Head.Size
			m.ctime = max(m.ctime, t.Head.Ctime)
		}
	}
	return m
}
