package base

import (
	"cmp"
	"slices"

	"github.com/wouldbe-cli/wouldbe/internal/blob"
	"github.com/wouldbe-cli/wouldbe/snapshot"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// recentVersions is how many of the user's latest saves a record keeps although the session did not
// read them. An append builds on a version without reading it.
const recentVersions = 4

// fromHistory returns the versions that the run has seen at a path, or nil if neither the watcher
// nor the glance tells what was there.
func (c *capture) fromHistory(t *snapshot.Touch, now blob.Version) (*Record, error) {
	seen, covered, err := c.run.History.versionsSince(c.run.Start, t.Path, now)
	if err != nil || !covered {
		return nil, err
	}
	if len(seen) == 0 {
		seen = []observedVersion{{}}
	}
	first, last := seen[0], seen[len(seen)-1]
	if !looksUnchanged(last.Version.Entry, now.Entry) {
		seen = append(slices.Clone(seen), observedVersion{Path: t.Path, Version: now})
	}
	shown := shownBefore(seen, t.Head.Btime)
	missedStart := first.Late && !first.Version.Entry.IsDir()
	r := &Record{Path: t.Path, Unsure: missedStart, MissedStart: missedStart}
	for i, s := range shown {
		use := s.use()
		if i > 0 && i < len(shown)-recentVersions && use.isUnread() {
			continue
		}
		v := now
		if !s.Version.Entry.Unmodified(now.Entry) || now.Ref.File == "" {
			if v, err = c.run.History.copyTo(c.blobs, s); err != nil {
				return nil, err
			}
		}
		r.Versions, r.Uses = append(r.Versions, v), append(r.Uses, use)
		if s.Untracked {
			r.Unsure, r.MissedStart = true, false
		}
	}
	if len(r.Versions) > 1 || r.MissedStart {
		r.Watched = c.run.Start
	}
	if !t.Head.Exists() {
		c.noteMovedVersion(r)
	}
	return r, nil
}

// shownBefore leaves out the versions that were saved after the session's own file was born, since
// those never showed in the session.
func shownBefore(seen []observedVersion, born int64) []observedVersion {
	tooLate := slices.IndexFunc(seen[1:], func(s observedVersion) bool { return born != 0 && s.Version.Entry.Ctime > born })
	if tooLate < 0 {
		return seen
	}
	return seen[:tooLate+1]
}

// updateUses adds to this run's records the reads that the watcher has reported since they were made.
// A record may have been made after the session read a file but before the watcher logged that read.
func (c *capture) updateUses() error {
	var updated []Record
	for p := range c.watched {
		r := c.find(p)
		if r == nil || r.Watched != c.run.Start {
			continue
		}
		uses, err := r.usesIn(c.run.History)
		if err != nil {
			return err
		}
		if !slices.Equal(uses, r.Uses) {
			updated = append(updated, *r)
			updated[len(updated)-1].Uses = uses
		}
	}
	return c.Set(updated)
}

// usesIn returns the record's Uses updated with what the watcher has seen of each version.
func (r Record) usesIn(history *History) (uses []Use, err error) {
	uses = slices.Clone(r.Uses)
	if r.MergedInto != "" && len(uses) > 0 {
		use, err := history.useOfMerged(r.MergedInto)
		uses[len(uses)-1] = cmp.Or(use, uses[len(uses)-1])
		return uses, err
	}
	seen, _, err := history.versionsAt(r.Path)
	for i := range uses {
		at := slices.IndexFunc(seen, func(s observedVersion) bool { return s.Version.Entry.Unmodified(r.Versions[i].Entry) })
		if isLast := i == len(uses)-1; isLast && at >= 0 {
			uses[i] = useOfLast(uses[i], seen[at:])
		} else if at >= 0 {
			uses[i] = cmp.Or(seen[at].use(), uses[i])
		}
	}
	return uses, err
}

// useOfLast updates the use of a record's last version. since holds that version and the user's later saves. Once a version
// has been merged into the session's file it goes on showing there, and a use of that file is logged for the latest save.
func useOfLast(recorded Use, since []observedVersion) Use {
	if slices.ContainsFunc(since, observedVersion.wasRead) {
		return Read
	}
	// A merged version is recorded as read. Only the session's own write can disprove that, so the versions that count as
	// unread merely because the user saved again are skipped. The latest is never superseded, so one remains.
	if recorded == Read {
		since = slices.DeleteFunc(slices.Clone(since), func(s observedVersion) bool { return s.superseded })
	}
	return cmp.Or(since[0].use(), recorded)
}

// use says whether the session read the version at an index.
func (r Record) use(i int) Use {
	if i < len(r.Uses) {
		return r.Uses[i]
	}
	return UseUnknown
}

// After returns r with the versions of an earlier record put before its own. Use it after merging the
// user's edits into a session's file during the run that began at start: the command may yet write
// back what it read before the merge. Unless the watcher says otherwise, the command is taken to have
// read the merged file. If that has another name, its directory may not be watched, so nothing is assumed.
func (r Record) After(earlier Record, start int64) Record {
	if len(r.Versions) != 1 || len(earlier.Versions) == 0 || earlier.Unsure {
		return r
	}
	var merged Record
	for i, v := range earlier.Versions {
		if i == 0 || i >= len(earlier.Versions)-recentVersions || earlier.use(i) == Read {
			merged.Versions, merged.Uses = append(merged.Versions, v), append(merged.Uses, earlier.use(i))
		}
	}
	assumed := Read
	if r.MergedInto != "" {
		assumed = UseUnknown
	}
	merged.Versions, merged.Uses = append(merged.Versions, r.Versions[0]), append(merged.Uses, assumed)
	r.Versions, r.Uses, r.Watched = merged.Versions, merged.Uses, start
	return r
}

// noteWatched remembers which records may need updateUses, so that updateUses need not look at
// every record.
func (l *Ledger) noteWatched(r *Record) {
	if r.Watched == 0 {
		delete(l.watched, r.Path)
		return
	}
	if l.watched == nil {
		l.watched = map[tree.Path]bool{}
	}
	l.watched[r.Path] = true
}
