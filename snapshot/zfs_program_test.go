package snapshot

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestDelegated(t *testing.T) {
	const listing = `---- Permissions on tank/my home -------------------------------------
Local permissions:
	user ann hold
	user bob send
Descendent permissions:
	group staff destroy
---- Permissions on tank ---------------------------------------------
Permission sets:
	@inner snapshot
	@outer @inner,@outer
Create time permissions:
	rollback
Local permissions:
	user ann create
Local+Descendent permissions:
	user ann @outer
	everyone mount`
	own, inherited := delegated(listing, "tank/my home", []string{"everyone", "user ann", "group staff"})
	for want, got := range map[string]map[string]bool{"@inner @outer hold mount snapshot": own, "@inner @outer destroy mount snapshot": inherited} {
		if got := strings.Join(slices.Sorted(maps.Keys(got)), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyMarkedNamesAreDestroyed(t *testing.T) {
	const ours = zfsPrefix + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for name, want := range map[string]bool{
		"tank@" + ours: true, "tank/a b/" + ours: true,
		"": false, ours: false, "tank": false, "tank@daily": false, "tank/wouldbe-notes": false,
		"tank/" + ours + "/child": false, "tank/" + ours + "@daily": false, "tank@a%/" + ours: false, "-r/" + ours: false,
	} {
		if isOwnName(name) != want {
			t.Errorf("%q is marked: %t", name, !want)
		}
	}
}
