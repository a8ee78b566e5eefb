package change

import (
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/base"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// A SQLite database is these files together. Mixing versions of them from different moments loses
// rows or corrupts the database.
var sqliteSuffixes = [...]string{"", "-wal", "-journal", "-shm"}

// Database returns the main file of the SQLite database that c is part of, or "".
func Database(c *Change) tree.Path {
	for _, suffix := range sqliteSuffixes[1:] {
		if main, ok := strings.CutSuffix(string(c.Path), suffix); ok && !strings.HasSuffix(main, "/") {
			if c.Head.IsDir() || c.Live.IsDir() {
				return ""
			}
			return tree.Path(main)
		}
	}
	if isSQLite(c.Head) || isSQLite(c.Live) {
		return c.Path
	}
	return ""
}

func isSQLite(n *tree.Node) bool {
	const magic = "SQLite format 3\x00"
	if n.Kind != tree.File || n.Size == 0 || n.Size%512 != 0 {
		return false
	}
	s, err := n.Open()
	if err != nil {
		return false
	}
	defer s.Close()
	var head [len(magic)]byte
	_, err = s.ReadAt(head[:], 0)
	return err == nil && string(head[:]) == magic
}

// checkDatabases treats each changed database as one file.
func (s *structure) checkDatabases() {
	done := map[tree.Path]bool{}
	for i := range s.all {
		// An undo may find the log gone that it would remove, because SQLite has moved its rows into the main file.
		mayBeSpentLog := s.opts.Undo && s.verdicts[i] == nothingToDo
		if s.verdicts[i] != pending && !mayBeSpentLog {
			continue
		}
		if main := Database(&s.all[i]); main != "" && !done[main] {
			done[main] = true
			s.checkDatabase(main)
		}
	}
}

func (s *structure) checkDatabase(main tree.Path) {
	var members []int
	var isDatabase, sessionWrote, userWrote bool
	for _, suffix := range sqliteSuffixes {
		c := &Change{Base: base.Nothing, Head: base.Nothing, Live: base.Nothing}
		i, known := s.find(main + tree.Path(suffix))
		if known {
			c = &s.all[i]
		} else if n, err := tree.Live().Stat(main + tree.Path(suffix)); err == nil {
			c.Live = &n
		}
		if suffix == "" {
			isDatabase = isSQLite(c.Head) || isSQLite(c.Live)
		}
		// The -shm file is only an index, and an empty log holds nothing.
		matters := func(a, b *tree.Node) bool { return suffix != "-shm" && (suffix == "" || a.Size+b.Size > 0) }
		switch {
		case !known:
		case s.verdicts[i] == pending:
			members = append(members, i)
			sessionWrote = sessionWrote || matters(c.Base, c.Head)
		case s.verdicts[i] == nothingToDo && s.opts.Undo && suffix != "":
			sessionWrote = sessionWrote || matters(c.Base, c.Head)
		}
		// A main file that the session never touched has no base to compare with. A real log that the
		// session never touched counts as the user's write, unless the log is empty.
		canCompare := known || suffix != ""
		same, _ := Equal(c.Base, c.Live) // a failed read counts as a difference
		if canCompare && !same && matters(c.Base, c.Live) {
			userWrote = true
		}
	}
	// A log makes sense only with the main file that it was written for. So that file is a change too, even if
	// its bytes are the same: it then lands, is kept for an undo, and goes into a bundle along with the log.
	if i, known := s.find(main); known && s.verdicts[i] == unchanged && isSQLite(s.all[i].Head) {
		if sessionWrote && !s.all[i].YieldsToReal() {
			s.verdicts[i], members = pending, append(members, i)
		}
	}
	for _, i := range members {
		c := &s.all[i]
		// If the session only opened the database, the one change that may land is its removal of an empty
		// log or of the index, and only if the user has not written either.
		needless := !sessionWrote && (c.Head.Exists() || userWrote)
		switch {
		case !isDatabase:
		case needless, userWrote && c.YieldsToReal():
			s.verdicts[i] = nothingToDo
		case userWrote:
			c.Conflict, c.Result, c.Markable = "you and "+s.opts.Other+" both wrote to the database "+main.Base(), c.Head, false
		}
	}
}

// companions returns the other changes of the database that c is part of.
func (p *Plan) companions(c *Change) (others []*Change) {
	main := Database(c)
	if main == "" {
		return nil
	}
	if m := p.Find(main); m != nil && Database(m) == "" {
		return nil // only the name is like a database's
	}
	for _, suffix := range sqliteSuffixes {
		if o := p.Find(main + tree.Path(suffix)); o != nil && o != c {
			others = append(others, o)
		}
	}
	return others
}

// staleLogs returns edits that remove the real log files beside a database whose conflict is settled
// in favour of the session. Otherwise SQLite would replay the user's logs into the session's database.
func (p *Plan) staleLogs(c *Change) (edits []tree.Edit) {
	if c.Conflict == "" || Database(c) != c.Path {
		return nil
	}
	for _, suffix := range sqliteSuffixes[1:] {
		log := c.Path + tree.Path(suffix)
		if n, err := tree.Live().Stat(log); err == nil && n.Kind == tree.File && p.Find(log) == nil {
			edits = append(edits, tree.Edit{Path: log, Old: n})
		}
	}
	return edits
}
