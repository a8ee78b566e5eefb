package session_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// An oracle follows what both sides do while one session exists, and judges that session's commit.
// It knows what each side read and wrote, and nothing of how the product merges.
type oracle struct {
	files map[string]*fileRecord
	// first holds the lines of the work tree when the session was made, and those that it has brought there itself.
	first set
	// saved holds the lines that the user has saved or pulled. Taking one back needs a flag.
	saved set
	// known holds the lines that the session has read, or that were there when a run began.
	known set
	// removed holds the lines that the session has knowingly removed, and so may leave out of a git commit.
	removed set
	// resetAway holds the lines that the session's `git reset --hard` has taken from its files. A git commit may leave
	// them out if it is flagged.
	resetAway set
	// commits holds the messages of the session's git commits that have not landed yet.
	commits set
	// mayShowThrough holds the paths that the user has made while a frozen session ran. It can see one for a moment.
	mayShowThrough set
	// maybeUnseen holds the lines that the user has saved since the watcher was last known to have caught up.
	maybeUnseen set
	// renamedDirs holds the names that the session has taken from directories.
	renamedDirs set
	// userSwitched means that the session may see the files of another branch than its own.
	userSwitched bool
	// sawAbortedPull means that pulled lines may have come and gone in the real files while they were watched.
	sawAbortedPull bool
}

// A fileRecord is what has happened to one file since the session last committed.
type fileRecord struct {
	// wrote holds the session's value for each part that it has changed.
	wrote map[string]string
	// userChanged holds the parts that the user has changed.
	userChanged set
	// changedWhileParked holds those that they have changed between two runs on overlay, after the session's rename.
	changedWhileParked set
	// usersTexts holds the whole texts that the user has saved.
	usersTexts set
	// unclear says why the result is open: the sides overlap, or the evidence is ambiguous. While it
	// is empty, the commit must succeed and give each part the value of the side that changed it.
	unclear string
	// mustLand and mustGo are the lines that the session has added and deleted.
	mustLand, mustGo set
	// mayCome and mayGo are the lines that a commit may bring to the work tree and take from it.
	mayCome, mayGo set
	// goWithCopy holds the lines at a path that git has removed in the session. They may go if the user has a second copy.
	goWithCopy set
	// written means that the session may have a copy of its own, into which the user's commits are merged.
	written bool
	// staleMemory means that the session may have read a later version than the one it keeps in memory.
	staleMemory bool
	// renamedInGit means that a rename has landed along with git commits, which may not be on the user's branch.
	renamedInGit bool
	// cameByReset holds the lines that the session's reset has brought, if that changed no other file.
	cameByReset set
	// stagedSinceReset means that git may have replaced the entry which that reset made in the index.
	stagedSinceReset bool
	// raced means that the user changed the file too close to something of the session's to tell their order.
	raced bool
}

func newOracle(live snapshot) *oracle {
	o := &oracle{files: map[string]*fileRecord{}, first: live.lines(), saved: set{}, known: set{}, removed: set{}, resetAway: set{}, commits: set{}, mayShowThrough: set{}, maybeUnseen: set{}, renamedDirs: set{}}
	for _, file := range strings.Split(allFiles, "") {
		o.files[file] = newFileRecord()
	}
	return o
}

func newFileRecord() *fileRecord {
	return &fileRecord{wrote: map[string]string{}, userChanged: set{}, changedWhileParked: set{}, usersTexts: set{}, mustLand: set{}, mustGo: set{}, mayCome: set{}, mayGo: set{}, goWithCopy: set{}}
}

func (f *fileRecord) doubt(why string) {
	if f.unclear == "" {
		f.unclear = why
	}
}

// mayHaveReadAll notes something that gives the session every file as it is now, such as `git status`.
func (o *oracle) mayHaveReadAll(live snapshot) {
	o.known.add(live.lines())
	for _, f := range o.files {
		f.staleMemory = true
	}
}

// letGoOfShared notes a refresh, or a resume on overlay. Either lets go of a deletion that the user had made first, which is
// then theirs alone. deleted holds the lines that they have deleted and not restored.
func (o *oracle) letGoOfShared(deleted set) {
	if o.userSwitched {
		return
	}
	for _, f := range o.files {
		f.mustGo = f.mustGo.minus(deleted)
	}
}

// userDid takes in one of the user's tasks, by the work tree before and after it.
func (o *oracle) userDid(t task, before, after snapshot, raced bool) {
	came, went := after.lines().minus(before.lines()), before.lines().minus(after.lines())
	if t.Verb != "switch" && t.Verb != "reset" {
		// A line that was there from the start, and that the session has removed, is not new when it comes back.
		for line := range came {
			// One that the session has pulled first is its own to remove.
			f := o.files[line[:1]]
			comesBack := o.first[line] && f.mayGo[line]
			leftBySwitch := f.mayGo[line] && !o.removed[line]
			if pulledFirst := f.mayCome[line] && !leftBySwitch; !comesBack && !pulledFirst {
				o.saved[line] = true
			}
		}
	}
	o.userSwitched = o.userSwitched || t.Verb == "switch"
	now := after.parts()
	for _, p := range changedParts(before, after) {
		f := o.files[p.file]
		f.userChanged[p.name] = true
		for _, path := range after.pathsOf(p.file) {
			f.usersTexts[after[path]] = true
		}
		if theirs, both := f.wrote[p.name]; both && (p.name != "header" || theirs != now[p]) {
			f.doubt("the user changed a part that the session had changed")
		}
		if path, moved := f.wrote["path"]; moved && path == "" {
			f.doubt("the user changed a file that the session had deleted")
		}
		// The session's committed version and the user's are then equally good matches for the new name.
		if p.name == "path" && f.renamedInGit {
			f.doubt("the user renamed a file that git knows under two names")
		}
		// A file that arrives in a directory which the session has renamed goes along, like one that is added there.
		isInRenamedDir := func(path string) bool { return o.renamedDirs[filepath.Dir(path)] }
		if p.name == "path" && slices.ContainsFunc(after.pathsOf(p.file), isInRenamedDir) {
			f.doubt("its directory may have moved")
		}
		if raced {
			f.raced = true
			f.doubt("the user's change raced with the session")
			// A version that is replaced before anything has kept it cannot show that the session removed its lines.
			f.mustGo = f.mustGo.minus(o.maybeUnseen.in(p.file))
		}
		// Where both sides have made or unmade a change, the session's is no longer its own.
		f.mustLand, f.mustGo = f.mustLand.minus(came, went), f.mustGo.minus(came, went)
	}
	if raced {
		o.maybeUnseen.add(came)
	}
	o.noteMoves(before, after, func(f *fileRecord) bool { return len(f.wrote) > 0 })
	if t.Verb == "commit" || t.checksOut() {
		for _, f := range o.files {
			f.staleMemory = f.staleMemory || f.written
		}
	}
}

// userDidWhileParked notes the parts that the user has changed between two runs on overlay, in files that the session has renamed.
func (o *oracle) userDidWhileParked(before, after snapshot) {
	for _, p := range changedParts(before, after) {
		if f := o.files[p.file]; f.wrote["path"] != "" && p.name != "path" {
			f.changedWhileParked[p.name] = true
		}
	}
}

// noteMoves doubts the files that one side has added or deleted while the other has changed them.
func (o *oracle) noteMoves(before, after snapshot, otherChanged func(*fileRecord) bool) {
	for file, f := range o.files {
		was, is := before.pathsOf(file), after.pathsOf(file)
		if len(was) != len(is) && otherChanged(f) {
			f.doubt("one side added or deleted the file, and the other changed it")
		}
		if len(is) > 1 {
			f.doubt("the file has two copies")
		}
		// Git too stops at a file that is added to a directory which the other side has moved.
		if file != "m" && strings.Contains(filesInDir, file) && !slices.Equal(was, is) {
			o.files["m"].doubt("its directory may have moved")
		}
		if comesBack := len(was) == 0 && len(is) > 0; comesBack && strings.Contains(filesInDir, file) {
			f.doubt("its directory may have moved")
		}
	}
}

// sessionDid takes in one of the session's tasks. live is the real work tree.
func (o *oracle) sessionDid(t task, did outcome, live snapshot) {
	o.known.add(did.Before.lines())
	for path := range did.Before {
		if o.mayShowThrough[path] && t.Verb != "read" && !t.runsGit() {
			o.files[fileOf(path)].doubt("the user's new file showed in a frozen session")
		}
	}
	if did.Committed {
		o.commits[t.Token] = true
	}
	o.commits = o.commits.minus(did.Dropped)
	if t.runsGit() {
		o.mayHaveReadAll(live)
	}
	if did.LeftDetached {
		clear(o.commits)
	}
	switch t.Verb {
	case "read":
		o.known.add(live.lines().in(t.Args[0]))
		o.files[t.Args[0]].staleMemory = false
		return
	case "remove":
		for path := range did.Before {
			o.sessionRemoved(fileOf(path))
		}
	case "rename", "rename-dir":
		for path := range did.Before {
			o.known.add(live.lines().in(fileOf(path)))
			if t.Verb == "rename-dir" {
				o.renamedDirs[filepath.Dir(path)] = true
			}
		}
	case "insert", "cut", "correct", "format", "add":
		for path := range did.After {
			o.sessionWrote(t, fileOf(path), did, live)
		}
	}
	o.sessionChangedParts(did, live)
	o.sessionChangedLines(t, did)
	o.noteUnprovenResets(t, did)
	// To write exactly a version of the real file cannot be told from saving that unchanged, so those deletions are the user's own.
	for path, content := range did.After {
		f := o.files[fileOf(path)]
		if isUsersVersion := content == live[path] || f.usersTexts[content]; t.has("from-memory") && isUsersVersion {
			f.mustGo = f.mustGo.minus(did.Before.lines())
		}
	}
}

// noteUnprovenResets doubts a file in which the session has removed all that a reset brought, has made edits of its own, and
// may have staged them. Git logs a hard reset like a soft one, and the file and its entry in the index were the only evidence.
func (o *oracle) noteUnprovenResets(t task, did outcome) {
	came := did.After.lines().minus(did.Before.lines())
	for file, f := range o.files {
		if t.Verb == "reset" && len(came) > 0 && maps.Equal(came.in(file), came) {
			f.cameByReset, f.stagedSinceReset = came, false
		} else if t.runsGit() && t.Verb != "status" {
			f.stagedSinceReset = true
		}
		hasOwnEdits := len(f.wrote) > 1 || len(f.mustLand) > 0
		removedAll := len(f.cameByReset) > 0 && len(f.cameByReset.minus(f.mustGo)) == 0
		if removedAll && hasOwnEdits && f.stagedSinceReset {
			f.mustGo = f.mustGo.minus(f.cameByReset)
			f.doubt("nothing shows any more that the session's reset was a hard one")
		}
	}
}

func (o *oracle) sessionRemoved(file string) {
	f := o.files[file]
	clear(f.wrote)
	clear(f.mustLand)
	clear(f.mustGo)
	f.mayGo.add(o.known.in(file))
	o.removed.add(o.known.in(file))
}

// sessionWrote notes an edit or an added file. Writing from memory overwrites what the user has saved
// since. That counts as knowing only if the session may have read those saves in the meantime.
func (o *oracle) sessionWrote(t task, file string, did outcome, live snapshot) {
	f := o.files[file]
	f.written = true
	// A file that only another branch has is so like the added one that it passes for checked out and corrected.
	if t.Verb == "add" && o.userSwitched && len(live.pathsOf(file)) == 0 {
		o.removed.add(o.known.in(file))
	}
	if t.has("from-memory") && f.staleMemory || f.raced {
		overwritten := o.known.in(file).minus(did.After.lines())
		if f.raced {
			f.mayGo.add(live.lines().in(file).minus(did.After.lines()))
		}
		f.mayGo.add(overwritten)
		o.removed.add(overwritten)
		f.mayCome.add(did.After.lines())
		if len(f.userChanged) > 0 {
			f.doubt("the session wrote from memory after it may have read a later version")
		}
	}
}

func (o *oracle) sessionChangedParts(did outcome, live snapshot) {
	before, after, actual := did.Before.parts(), did.After.parts(), live.parts()
	for _, p := range changedParts(did.Before, did.After) {
		f := o.files[p.file]
		_, again := f.wrote[p.name]
		f.wrote[p.name], f.written = after[p], true
		sameFormatting := p.name == "header" && after[p] == actual[p]
		if !again && before[p] != actual[p] && !sameFormatting {
			f.doubt("the session changed a part without seeing the user's change to it")
		}
		// Without a line of the session's own in it, the part can look like an earlier version.
		isOwn := func(line string) bool {
			return strings.Contains(line, ":session") && !strings.Contains(actual[p], line+" ")
		}
		if f.userChanged[p.name] && !slices.ContainsFunc(strings.Fields(after[p]), isOwn) && !sameFormatting {
			f.doubt("the session may have taken back the user's change")
		}
		// A session's reads are watched only in the directories where the user has saved.
		if path, moved := f.wrote["path"]; moved && f.userChanged[p.name] && filepath.Dir(path) != filepath.Dir(actual[part{p.file, "path"}]) {
			f.doubt("the session changed the user's lines in a directory that the user does not have")
		}
		if f.changedWhileParked[p.name] {
			f.doubt("the session changed the user's lines under a new name, in a directory that this run may not watch")
		}
		if len(live.pathsOf(p.file)) != len(did.Before.pathsOf(p.file)) {
			f.doubt("the session changed a file that the user has added or deleted")
		}
		if copies := slices.DeleteFunc(slices.Clone(did.Paths), func(path string) bool { return fileOf(path) != p.file }); len(copies) > 1 {
			f.doubt("the session saw two copies of the file")
		}
	}
	o.noteMoves(did.Before, did.After, func(f *fileRecord) bool { return len(f.userChanged) > 0 })
}

func (o *oracle) sessionChangedLines(t task, did outcome) {
	byGit := t.checksOut()
	for line := range did.After.lines().minus(did.Before.lines()) {
		f := o.files[line[:1]]
		f.mayCome[line] = true
		delete(f.mustGo, line)
		if !byGit {
			f.mustLand[line] = true
		}
		o.known[line] = true
	}
	for line := range did.Before.lines().minus(did.After.lines()) {
		f := o.files[line[:1]]
		f.mayGo[line] = true
		delete(f.mustLand, line)
		if !byGit {
			f.mustGo[line], o.removed[line] = true, true
		}
		if t.Verb == "reset" {
			o.resetAway[line] = true
		}
		// A line from the start is not the user's new work, even if they have deleted and restored it since.
		if !byGit && o.first[line] {
			delete(o.saved, line)
		}
	}
	// A deletion stays behind with its branch, if the session goes to a commit from before an upstream line came.
	if t.Verb == "switch" && did.Refusal == "" {
		for _, f := range o.files {
			maps.DeleteFunc(f.mustGo, func(line string, _ bool) bool {
				return (t.has("fetching") || f.mayCome[line]) && isFromOtherUpstream(line, did.History)
			})
		}
	}
	// So does the deletion of a line that the session has pulled, if git gives it another branch's version of the file.
	if t.Verb == "switch" {
		for _, p := range changedParts(did.Before, did.After) {
			o.files[p.file].mustGo = o.files[p.file].mustGo.minus(o.files[p.file].mayCome)
		}
	}
	// A correction that stays behind with its branch, or that a reset throws away, no longer replaces the line.
	if t.Verb == "switch" || t.Verb == "reset" {
		for line := range did.Before.lines().minus(did.After.lines()) {
			f := o.files[line[:1]]
			if strings.Contains(line, ":session") {
				f.mustGo = f.mustGo.minus(corrected(f.mustGo, set{line: true}))
			}
		}
	}
	// A switch replaces the version that the session knew just the same if the user has deleted the file for the moment.
	for path, now := range did.After {
		if file := fileOf(path); t.Verb == "switch" && len(did.Before.pathsOf(file)) == 0 {
			o.files[file].mayGo.add(o.known.in(file).minus(tracedLines(now)))
		}
	}
	// A copy that git removes takes its lines along, also those that the user then deletes from the other copy.
	// The copy that stays takes its place.
	for path, was := range did.Before {
		if !byGit || did.After[path] != "" {
			continue
		}
		f := o.files[fileOf(path)]
		f.goWithCopy.add(tracedLines(was))
		if hadCopies := len(did.Before.pathsOf(fileOf(path))) > 1; hadCopies {
			f.mayGo.add(tracedLines(was))
			f.mayCome.add(did.After.lines().in(fileOf(path)))
		}
	}
	// Once either side has renamed a file, the session can have two copies, and git may change only the one that it
	// tracks. The other is then an addition, with all of its lines.
	for path, now := range did.After {
		if hadCopies := len(did.Before.pathsOf(fileOf(path))) > 1; byGit && hadCopies {
			f := o.files[fileOf(path)]
			f.mustGo = f.mustGo.minus(tracedLines(now))
		}
		if byGit && now != did.Before[path] && len(did.After.pathsOf(fileOf(path))) > 1 {
			was, is := did.Before.lines().in(fileOf(path)), snapshot{path: now}.lines()
			o.files[fileOf(path)].mayGo.add(was.minus(is))
			o.files[fileOf(path)].mayCome.add(is.minus(tracedLines(did.Before[path])))
			if did.Before[path] == "" {
				o.files[fileOf(path)].mayCome.add(was)
			}
		}
	}
}

// isFromOtherUpstream reports whether a line comes from an upstream commit whose message is not in history.
func isFromOtherUpstream(line string, history set) bool {
	author := line[strings.LastIndex(line, ":")+1:]
	return strings.HasPrefix(author, "up") && !history[author]
}

// mayConflict reports whether a conflict at a path is justified.
func (o *oracle) mayConflict(path string) bool {
	return slices.ContainsFunc(filesAt(path), func(file string) bool { return o.files[file].unclear != "" })
}

// editedUsersNewFile reports whether the session has changed a file that the user has added. Git too stops at
// such an edit on a branch that lacks the file.
func (o *oracle) editedUsersNewFile() bool {
	return slices.ContainsFunc(strings.Split(newFiles, ""), func(file string) bool {
		return o.files[file].userChanged["path"] && o.files[file].written
	})
}

// editedUsersPart reports whether the session has changed a part that the user has changed too, in one of the files at
// paths. Git too stops at such an edit on a branch that lacks the user's.
func (o *oracle) editedUsersPart(paths []string) bool {
	for _, path := range paths {
		f := o.files[fileOf(path)]
		for name := range f.wrote {
			if f.userChanged[name] {
				return true
			}
		}
	}
	return false
}

// filesAt returns the files that a conflict at a path concerns. The repository concerns them all.
func filesAt(path string) []string {
	switch file := fileOf(path); {
	case within(path, ".git"):
		return strings.Split(allFiles, "")
	case file == "d":
		return strings.Split(filesInDir, "")
	default:
		return []string{file}
	}
}

// A landing is what a commit to the work tree did.
type landing struct {
	before, after snapshot
	// flagged holds the files whose change had a flag in the review.
	flagged set
	// yielded holds the files at whose conflicts the user's version was kept.
	yielded set
	// leftOnBranch holds the lines of the branch that HEAD has left, if the commit switched branches.
	leftOnBranch set
	// deleted holds the lines that the user has deleted, also before the session was made.
	deleted set
}

// takesBack reports whether a commit has removed a line of a file, restored one that the user deleted, or
// undone its formatting.
func (l landing) takesBack(file string) bool {
	before, after := l.before.lines().in(file), l.after.lines().in(file)
	isFormatted := func(s snapshot) bool { return strings.Contains(s.parts()[part{file, "header"}], "import-fmt-") }
	unformatted := isFormatted(l.before) && !isFormatted(l.after)
	return unformatted || len(before.minus(after))+len(after.minus(before).common(l.deleted)) > 0
}

// judge returns the promises that a commit has broken in the work tree.
func (o *oracle) judge(l landing) (faults []string) {
	for _, file := range slices.Sorted(maps.Keys(o.files)) {
		f := o.files[file]
		complain := func(lines set, what string) {
			if len(lines) > 0 {
				faults = append(faults, fmt.Sprintf("%s: %s", what, lines.sorted()))
			}
		}
		before, after := l.before.lines().in(file), l.after.lines().in(file)
		lost := before.minus(after)
		unexplained := lost.minus(f.mayGo)
		if len(l.before.pathsOf(file)) > 1 {
			unexplained = unexplained.minus(f.goWithCopy)
		}
		complain(unexplained, "the work tree lost lines that the session did not knowingly remove")
		// A second copy of a file, as a rename can leave, brings its own version of each line.
		single := len(l.after.pathsOf(file)) <= 1
		if single {
			complain(after.minus(before, f.mayCome), "the work tree gained lines that the session did not add")
		}
		if !l.flagged[file] {
			takenBack := lost.common(o.saved).minus(l.leftOnBranch, corrected(lost, after.minus(before)))
			complain(takenBack, "the user's lines were taken back without a flag")
		}
		if l.yielded[file] {
			continue
		}
		complain(f.mustLand.minus(after), "the session's lines did not land")
		if single {
			complain(f.mustGo.common(after), "the session's deletions did not land")
		}
		if f.unclear == "" {
			faults = append(faults, f.judgeParts(file, l)...)
			if l.flagged[file] && !l.takesBack(file) && !o.restoresAbortedPull(after.minus(before)) {
				faults = append(faults, fmt.Sprintf("file %s is flagged, but its change takes nothing back", file))
			}
		}
	}
	return faults
}

// restoresAbortedPull reports whether the user may have had one of the gained lines, until they aborted a pull.
func (o *oracle) restoresAbortedPull(gained set) bool {
	return o.sawAbortedPull && slices.ContainsFunc(gained.sorted(), func(line string) bool { return strings.Contains(line, ":up") })
}

// corrected returns those of the lost lines in whose place another has come. They need no flag.
func corrected(lost, gained set) set {
	lines := set{}
	for line := range lost {
		for successor := range gained {
			if placeOf(successor) == placeOf(line) {
				lines[line] = true
			}
		}
	}
	return lines
}

// judgeParts checks a file in which the two sides do not overlap, and so have only one right merge.
func (f *fileRecord) judgeParts(file string, l landing) (faults []string) {
	before, after := l.before.parts(), l.after.parts()
	if path, moved := f.wrote["path"]; moved && path == "" {
		before = nil
	}
	for _, name := range strings.Fields("path header 0 1 2 3 4") {
		want, changed := f.wrote[name]
		if !changed {
			want = before[part{file, name}]
		}
		if got := after[part{file, name}]; got != want {
			faults = append(faults, fmt.Sprintf("part %s of file %s is %q, want %q", name, file, got, want))
		}
	}
	return faults
}

// landed starts each file's record afresh after a commit that the session outlives, and returns the old ones.
func (o *oracle) landed(live snapshot) map[string]*fileRecord {
	old := maps.Clone(o.files)
	for file, was := range old {
		o.first.add(was.mayCome.common(live.lines()).minus(o.saved))
		f := newFileRecord()
		f.userChanged, f.written, f.raced = maps.Clone(was.userChanged), was.written, was.raced
		_, moved := was.wrote["path"]
		f.renamedInGit = was.renamedInGit || moved && len(o.commits) > 0
		if was.raced {
			f.doubt(was.unclear)
		}
		o.files[file] = f
	}
	o.mayHaveReadAll(live)
	return old
}

// landedWhileWatched notes a commit during a run on overlay. A running session has no file of its own under the user's new name
// for one, so what lands there reaches it like a save of the user's.
func (o *oracle) landedWhileWatched(before, after snapshot) {
	for _, p := range changedParts(before, after) {
		if f := o.files[p.file]; f.userChanged["path"] {
			f.userChanged[p.name] = true
		}
	}
}

// undone makes the changes of a commit pending again. old is what landed returned for that commit.
// If the two sides have worked on since, only the bounds on what may come and go still hold.
func (o *oracle) undone(old map[string]*fileRecord, workedOn bool) {
	if !workedOn {
		o.files = old
		return
	}
	for file, f := range o.files {
		f.mayCome.add(old[file].mayCome)
		f.mayGo.add(old[file].mayGo)
		// As in userDid, a line from the start is not new when it comes back while its removal is pending.
		o.saved = o.saved.minus(old[file].mayGo.common(o.first))
		clear(f.mustGo)
		f.doubt("a commit was undone after further work")
	}
}
