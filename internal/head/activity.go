package head

import "github.com/wouldbe-cli/wouldbe/snapshot"

// An Activity sums up the paths that a session has touched. Two that differ show that the head was written between
// them.
type Activity struct {
	count       int
	ctime, Size int64
}

// ActivityOf sums up what a session's areas have touched.
func ActivityOf(touched [][]snapshot.Touch) (sum Activity) {
	for _, touches := range touched {
		for _, t := range touches {
			sum.count, sum.Size = sum.count+1, sum.Size+t.Head.Size
			sum.ctime = max(sum.ctime, t.Head.Ctime)
		}
	}
	return sum
}
