package head

// An Activity sums up the paths that a session has touched. Two that differ show that the head was written between
// them.
type Activity struct {
	count       int
	ctime, Size int64
}

// Activity sums up what the session has touched, listed or not.
func (o *Outline) Activity() (sum Activity) {
	for _, files := range o.Unlisted {
		sum.count, sum.Size = sum.count+files.Files, sum.Size+files.Size
		sum.ctime = max(sum.ctime, files.Ctime)
	}
	for _, touches := range o.Touched {
		for _, t := range touches {
			sum.count, sum.Size = sum.count+1, sum.Size+t.Head.Size
			sum.ctime = max(sum.ctime, t.Head.Ctime)
		}
	}
	return sum
}
