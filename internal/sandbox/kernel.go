package sandbox

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// kernelRelease returns the running release, and whether it is new enough.
func kernelRelease() (release string, ok bool) { return releaseAtLeast(5, 11) }

func releaseAtLeast(leastMajor, leastMinor int) (release string, ok bool) {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return "unknown", false
	}
	release = unix.ByteSliceToString(name.Release[:])
	var major, minor int
	_, err := fmt.Sscanf(release, "%d.%d", &major, &minor)
	newEnough := major > leastMajor || (major == leastMajor && minor >= leastMinor)
	return release, err == nil && newEnough
}
