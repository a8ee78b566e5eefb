package disk

import (
	"context"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/tree"
)

// DirsHolding returns, in their order, those of the directories that hold one of the names. It uses all cores.
func DirsHolding(dirs []tree.Path, names []string) []tree.Path {
	found := make([]tree.Path, len(dirs))
	_ = tree.Spread(context.Background(), len(dirs), func(from, to int) error { // Nothing here fails.
		for i := from; i < to; i++ {
			isThere := func(name string) bool { return unix.Access(string(dirs[i].Join(name)), unix.F_OK) == nil }
			if slices.ContainsFunc(names, isThere) {
				found[i] = dirs[i]
			}
		}
		return nil
	})
	return slices.DeleteFunc(found, func(dir tree.Path) bool { return dir == "" })
}
