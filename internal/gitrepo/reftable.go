package gitrepo

import "strings"

const reftableList = "reftable/tables.list"

func (s *repoView) hasReftable() bool { return s.stat(reftableList).Exists() }

// copyReftable copies a side's reftable into a scratch repository that can read every object.
func (s *repoView) copyReftable() *tempRepo {
	objects := s.repo.objects.openRepo()
	if objects == nil {
		return nil
	}
	tables, err := newTempRepo(s.repo.ctx, s.repo.Scratch, s.repo.format)
	if s.repo.fail(err); err != nil {
		return nil
	}
	config := "[core]\nrepositoryFormatVersion = 1\n[extensions]\nrefStorage = reftable\nobjectFormat = " + string(s.repo.format) + "\n"
	s.repo.fail(tables.write("git/config", []byte(config)))
	s.repo.fail(tables.borrow(objects.dir.Join("git/objects")))
	s.repo.fail(tables.write("git/"+reftableList, s.read(reftableList)))
	for _, name := range strings.Fields(string(s.read(reftableList))) {
		if strings.Contains(name, "/") {
			s.repo.fail(unmergeableError(reftableList + " is damaged"))
			break
		}
		// A table never changes under its name, so any side that still has it will do.
		for _, from := range []*repoView{s.repo.live, s.repo.head, s} {
			if n := from.stat("reftable/" + name); n.Content != nil {
				s.repo.fail(tables.copy("git/reftable/"+name, n))
				break
			}
		}
	}
	if s.repo.err != nil {
		return nil
	}
	return tables
}

// loadReftable has git list a side's refs, which from then on read as if they were packed.
func (s *repoView) loadReftable() {
	tables := s.copyReftable()
	s.packed = map[string]refValue{}
	if tables == nil {
		return
	}
	out, err := tables.run("", "for-each-ref", "--include-root-refs", "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)")
	s.repo.fail(err)
	for line := range strings.Lines(out) {
		name, v, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if name == "HEAD" {
			s.reftableHead = refValue(v)
		} else if validRef(name) {
			s.packed[name] = refValue(v)
		}
	}
}

// loadReftables makes the refs of all sides comparable.
func loadReftables(repo *comparison) {
	for _, s := range []*repoView{repo.base, repo.head, repo.live} {
		s.loadReftable()
	}
	repo.changed["packed-refs"], repo.changed["HEAD"] = true, true
}
