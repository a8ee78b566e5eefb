package gitrepo

import (
	"os"
	"slices"
	"strings"

	"github.com/wouldbe-cli/wouldbe/tree"
)

const tableList = "reftable/tables.list"

func (s *side) hasReftable() bool { return s.stat(tableList).Exists() }

// openTables copies a side's reftable into a scratch repository that can read every object.
func (s *side) openTables() *scratch {
	r := s.review
	if r.repo() == nil {
		return nil
	}
	tables, err := newScratch(r.ctx, r.Scratch, r.format)
	if r.fail(err); err != nil {
		return nil
	}
	config := "[core]\nrepositoryFormatVersion = 1\n[extensions]\nrefStorage = reftable\nobjectFormat = " + string(r.format) + "\n"
	r.fail(tables.write("git/config", []byte(config)))
	r.fail(tables.borrow(r.git.dir.Join("git/objects")))
	r.fail(tables.write("git/"+tableList, s.read(tableList)))
	for _, name := range strings.Fields(string(s.read(tableList))) {
		if strings.Contains(name, "/") {
			r.fail(opaque(tableList + " is damaged"))
			break
		}
		// A table never changes under its name, so any side that still has it will do.
		for _, from := range []*side{r.live, r.head, s} {
			if n := from.stat("reftable/" + name); n.Content != nil {
				r.fail(tables.copy("git/reftable/"+name, n))
				break
			}
		}
	}
	if r.err != nil {
		return nil
	}
	return tables
}

// loadTables has git list a side's refs, which from then on read as if they were packed.
func (s *side) loadTables() {
	r, tables := s.review, s.openTables()
	s.packed = map[string]value{}
	if tables == nil {
		return
	}
	out, err := tables.run("", "for-each-ref", "--include-root-refs", "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)")
	r.fail(err)
	for line := range strings.Lines(out) {
		name, v, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if name == "HEAD" {
			s.tableHead = value(v)
		} else if validRef(name) {
			s.packed[name] = value(v)
		}
	}
}

// loadTables makes the refs of all sides comparable.
func (r *review) loadTables() {
	for _, s := range []*side{r.base, r.head, r.live} {
		s.loadTables()
	}
	r.changed["packed-refs"], r.changed["HEAD"] = true, true
}

// describeTables says what changed in a reftable, and notes the objects that its refs need.
func (r *review) describeTables() {
	r.loadTables()
	moves := r.refMoves()
	checkouts := r.checkouts(moves)
	r.describe(moves, checkouts)
	r.newHistory().keepUsersCommits(moves, checkouts)
	r.need(r.head.tableHead.id())
	for _, m := range moves {
		r.need(m.to.id())
	}
}

// addTable plans a new ref in a reftable, by having git make it in a copy.
func (r *review) addTable(name string, id oid) {
	tables := r.live.openTables()
	if tables == nil {
		return
	}
	_, err := tables.run("", "update-ref", name, string(id), "")
	r.fail(err)
	list, err := os.ReadFile(tables.path("git/" + tableList))
	r.fail(err)
	before, after := strings.Fields(string(r.live.read(tableList))), strings.Fields(string(list))
	for _, table := range slices.Concat(before, after) {
		rel := "reftable/" + table
		if !slices.Contains(after, table) {
			r.put(rel, tree.Node{})
		} else if !slices.Contains(before, table) {
			data, err := os.ReadFile(tables.path("git/" + rel))
			r.fail(err)
			r.write(rel, data)
		}
	}
	r.lock(tableList)
	r.write(tableList, list)
}
