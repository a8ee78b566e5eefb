package checkpoint

import (
	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A StepCache holds the steps that Versions has read, by the names of their files. A step never changes.
type StepCache map[string]map[tree.Path]*blob.Version

// A Version is what a checkpoint made of a file.
type Version struct {
	Checkpoint
	// Head is nil if the session went back to having no version of its own.
	Head *blob.Version
}

// Versions lists, oldest first, the checkpoints that changed a file. formerPath is where it was before a rename, or "".
func (s *Store) Versions(timeline Timeline, cache StepCache, path, formerPath tree.Path) (versions []Version, err error) {
	for _, cp := range timeline.Marks {
		if cache[cp.Step] == nil {
			if cache[cp.Step], err = s.headsOf(cp); err != nil {
				return nil, err
			}
		}
		if head, changed := cache[cp.Step][path]; changed {
			versions, formerPath = append(versions, Version{cp.Checkpoint, head}), ""
		} else if head := cache[cp.Step][formerPath]; head != nil && head.Entry.Exists() {
			versions = append(versions, Version{cp.Checkpoint, head})
		}
	}
	return versions, nil
}

func (s *Store) headsOf(cp Stored) (map[tree.Path]*blob.Version, error) {
	step, err := s.readStep(cp)
	if err != nil {
		return nil, err
	}
	heads := make(map[tree.Path]*blob.Version, len(step))
	for p, saved := range step {
		if heads[p] = nil; !saved.Gone {
			heads[p] = new(saved.Head)
		}
	}
	return heads, nil
}
