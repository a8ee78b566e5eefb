package session

// Picked returns the Selection of exactly these picks. With no picks it selects nothing, whereas
// Selection{Picks: nil} selects everything. Use it wherever a list of picks may turn out empty.
func Picked(picks ...Pick) Selection {
	if picks == nil {
		picks = []Pick{}
	}
	return Selection{Picks: picks}
}
