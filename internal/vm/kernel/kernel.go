// Package kernel finds an installed Linux kernel, and builds an initramfs from its modules.
package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/hint"
)

// Variable names a directory that holds boot/ and lib/modules/.
const Variable = "WOULDBE_VM_KERNEL"

const useAnother = "or set " + Variable + " to a directory with boot/ and lib/modules/, such as an unpacked kernel package"

// A Kernel is one that a guest can boot.
type Kernel struct {
	Release string
	// Image is the kernel's own file, and ModulesDir the real path of its modules.
	Image, ModulesDir string
	root              string
}

// Find returns the running kernel if it is installed below root, and otherwise the newest one there.
func Find(root string) (Kernel, error) {
	kernels := installed(root)
	if len(kernels) == 0 {
		images, _ := filepath.Glob(filepath.Join(root, "boot", "vmlinuz-*"))
		if len(images) > 0 {
			return Kernel{}, hint.New(fmt.Sprintf("the modules of %s are missing from %s", images[0], filepath.Join(root, "lib/modules")),
				"install the package with that kernel's modules, "+useAnother)
		}
		return Kernel{}, hint.New("there is no kernel in "+filepath.Join(root, "boot"),
			"install one, such as Debian's linux-image-amd64, "+useAnother)
	}
	k := slices.MaxFunc(kernels, func(a, b Kernel) int { return compareReleases(a.Release, b.Release) })
	var running unix.Utsname
	if unix.Uname(&running) == nil {
		release := unix.ByteSliceToString(running.Release[:])
		if i := slices.IndexFunc(kernels, func(k Kernel) bool { return k.Release == release }); i >= 0 {
			k = kernels[i]
		}
	}
	image, err := os.Open(k.Image)
	if errors.Is(err, fs.ErrPermission) {
		return Kernel{}, hint.New("the kernel "+k.Image+" is not readable", fmt.Sprintf("run `sudo chmod a+r %s`, %s", k.Image, useAnother))
	} else if err != nil {
		return Kernel{}, err
	}
	return k, image.Close()
}

// installed lists the kernels below root that have both an image and a directory of modules.
func installed(root string) (kernels []Kernel) {
	for _, modules := range []string{"lib/modules", "usr/lib/modules"} {
		releases, _ := os.ReadDir(filepath.Join(root, modules)) // One of the two is often missing.
		for _, entry := range releases {
			release := entry.Name()
			dir, err := filepath.EvalSymlinks(filepath.Join(root, modules, release))
			if err != nil {
				continue
			}
			// Fedora and Arch keep the image with the modules, where it is readable even if /boot is not.
			images := []string{filepath.Join(dir, "vmlinuz"), filepath.Join(root, "boot/vmlinuz-"+release), filepath.Join(root, "boot/Image-"+release)}
			if i := slices.IndexFunc(images, mayExist); i >= 0 {
				kernels = append(kernels, Kernel{release, images[i], dir, root})
			}
		}
	}
	return kernels
}

func mayExist(path string) bool {
	_, err := os.Stat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// compareReleases orders releases by the numbers in them.
func compareReleases(a, b string) int {
	numbers := func(release string) (found []int) {
		for digits := range strings.FieldsFuncSeq(release, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits) // A number that is too large counts as the largest.
			found = append(found, n)
		}
		return found
	}
	return cmp.Or(slices.Compare(numbers(a), numbers(b)), cmp.Compare(a, b))
}

// CheckIndex fails if the guest cannot load further modules when it needs them, as it does for containers.
func (k Kernel) CheckIndex() error {
	if !mayExist(filepath.Join(k.ModulesDir, "modules.dep")) {
		return hint.New("the modules in "+k.ModulesDir+" have no index, so containers will have no network",
			fmt.Sprintf("run `depmod -b %s %s`", k.root, k.Release))
	}
	return nil
}
