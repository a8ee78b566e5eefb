package frozen

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/store"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A shelf holds the frozen layers of one tree. It lies beside the areas that share them:
//
//	frozen-NAME/lock            held while layers are added or removed, or an area takes them up
//	frozen-NAME/latest          the layers that the next area builds on
//	frozen-NAME/layers/ID/tree  a layer, which never changes once it is whole
//	frozen-NAME/layers/ID/list  its manifest
//
// A layer is in use while the record of an area names it.
type shelf struct{ dir tree.Path }

const shelfPrefix = "frozen-"

// keptUnused is how long the latest layers wait for another session.
const keptUnused = 3 * 24 * time.Hour

// A layerInfo names a layer. Its field names are stored.
type layerInfo struct {
	ID string
	// Bytes is the size of the files that were copied into it.
	Bytes int64
}

// latest describes the layers that were frozen last. Its field names are stored.
type latest struct {
	Boot   string
	Layers []layerInfo
}

var latestFormat = store.Format[latest]{Name: "frozen-latest", Version: 1}

func shelfBeside(area tree.Path, name string) shelf {
	return shelf{area.Dir().Join(shelfPrefix + name)}
}

func (s shelf) treeOf(id string) tree.Path     { return s.dir.Join("layers/" + id + "/tree") }
func (s shelf) manifestOf(id string) tree.Path { return s.dir.Join("layers/" + id + "/list") }
func (s shelf) latestFile() string             { return string(s.dir.Join("latest")) }
func (s shelf) lockFile() string               { return string(s.dir.Join("lock")) }

func (s shelf) readLatest() (latest, error) { return latestFormat.Read(s.latestFile()) }
func (s shelf) setLatest(l latest) error    { return latestFormat.Write(s.latestFile(), l) }

func (s shelf) checkLayers(layers []layerInfo) error {
	for _, layer := range layers {
		if dir := s.treeOf(layer.ID); !disk.Exists(dir) {
			return hint.New(fmt.Sprintf("the layer %s is missing", dir), "mount its filesystem again, or discard the session")
		}
	}
	return nil
}

// lock makes the shelf if need be, and waits for its lock.
func (s shelf) lock(ctx context.Context) (unlock func(), err error) {
	for {
		if err := os.MkdirAll(string(s.dir), 0o700); err != nil {
			return nil, err
		}
		file, err := store.Lock(ctx, s.lockFile(), nil)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		} else if err == nil && s.isLock(file) {
			return func() { file.Close() }, nil
		}
		file.Close()
	}
}

// isLock reports whether file is still the shelf's lock. The last holder may have removed the shelf.
func (s shelf) isLock(file *os.File) bool {
	held, err := file.Stat()
	named, _ := os.Stat(s.lockFile())
	return err == nil && os.SameFile(held, named)
}

// users counts, for each layer, the areas that use it.
func (s shelf) users() (map[string]int, error) {
	names, err := tree.Live().List(s.dir.Dir())
	users := map[string]int{}
	for _, name := range names {
		r, readErr := recordFormat.Read(string(s.dir.Dir().Join(name + "/" + recordName)))
		if tree.Missing(readErr) {
			continue
		}
		err = errors.Join(err, readErr)
		for _, layer := range r.Layers {
			users[layer.ID]++
		}
	}
	return users, err
}

// tidy removes the layers that no area uses, and the shelf if that leaves none. keepLatest spares those
// that the next area would build on. The caller holds the lock.
func (s shelf) tidy(keepLatest bool) error {
	users, err := s.users()
	if err != nil {
		return nil // Any layer may belong to the area whose record cannot be read. Its session reports that.
	}
	last, _ := s.readLatest()
	if keepLatest {
		for _, layer := range last.Layers {
			users[layer.ID]++
		}
	} else if slices.ContainsFunc(last.Layers, func(layer layerInfo) bool { return users[layer.ID] == 0 }) {
		// No area may build on a layer that is half removed.
		if err := os.Remove(s.latestFile()); err != nil {
			return err
		}
	}
	ids, err := tree.Live().List(s.dir.Join("layers"))
	kept := 0
	for _, id := range ids {
		if users[id] > 0 {
			kept++
		} else {
			err = errors.Join(err, tree.RemoveAll(s.dir.Join("layers/"+id)))
		}
	}
	if err != nil || kept > 0 {
		return err
	}
	if err := errors.Join(tree.RemoveAll(s.dir.Join("layers")), disk.RemoveIfThere(tree.Path(s.latestFile())), os.Remove(s.lockFile())); err != nil {
		return err
	}
	_ = os.Remove(string(s.dir)) // Another process may have made a new lock there already.
	return nil
}

// tidyIfFree tidies, unless another process has the lock.
func (s shelf) tidyIfFree(keepLatest bool) error {
	file, err := store.TryLock(s.lockFile())
	if tree.Missing(err) {
		return nil
	} else if file == nil {
		return err
	}
	defer file.Close()
	if !s.isLock(file) {
		return nil
	}
	return s.tidy(keepLatest)
}

// Collect takes a directory that lies beside areas' directories. If that is a shelf, Collect removes the
// layers that no session uses. Unless all is set, it spares the latest ones for some days.
func Collect(dir tree.Path, all bool) error {
	if !strings.HasPrefix(dir.Base(), shelfPrefix) {
		return nil
	}
	s := shelf{dir}
	info, err := os.Stat(s.latestFile())
	recent := err == nil && time.Since(info.ModTime()) < keptUnused
	return s.tidyIfFree(recent && !all)
}
