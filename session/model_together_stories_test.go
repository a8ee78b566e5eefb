package session_test

import (
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/session"
)

// TestTogetherStories keeps the shortest history of each fault that TestTogether has found, since a
// change to the model changes what its seeds play. The same oracle judges them.
func TestTogetherStories(t *testing.T) {
	stories := map[string]string{
		"a branch keeps the user's commit":                            "session insert a 0; park; user insert a 4; user commit; commit-branch",
		"a running session's commit keeps the user's":                 "session insert a 0; user insert a 4; user commit; linger; session commit",
		"a commit after the user's switch keeps what that branch has": "session insert a 4; park; user switch topic; session commit",
		"a session's own branch does not take in the user's switch":   "user pull up2; session switch new; park; user switch topic; session commit",
		"main does not take in the user's switch":                     "user pull up2; session switch main; session cut a 3; user switch topic; linger; session commit",
		"a session that is kept back does not commit the user's switch": `user pull up2; session cut a 3; session commit
			user insert a 3; user commit; linger; user switch topic; session commit`,
		"a refresh just after the session's deletion keeps it": "start; user insert b 3; user cut c 1 hastily; session cut b 3 by-rename; refresh",
		"both run a formatter":                                 "session read a; user insert a 3 formatting; session insert a 0 formatting from-memory",
		"both add a similar file":                              "session read n; user add n; session add n from-memory",
		"the session deletes the user's new line":              "start; user insert a 2; session cut a 2",
		"the session corrects the user's new line":             "start; user insert c 1; session correct c 1",

		"a switch away and back leaves a renamed file as it was":  "session rename a; user switch topic; user switch main hastily; park",
		"a file is written back after it has gone to a branch":    "session correct a 2; commit-branch; session read a; user insert a 0 by-rename; user commit; linger; session format a 0 from-memory; park",
		"a line is taken back after its file's rename has landed": "start; user insert a 0; user commit; session rename a; commit; session cut a 0; park",
		"a new file follows a renamed directory past a conflict":  "session read c; user correct c 4 hastily; session cut c 2 from-memory; linger; user rename-dir; session add m; park",
		"a switch takes back the user's rename":                   "start; user rename e; user commit; session switch topic",
		"a switch takes back the user's rename of a directory":    "start; user rename-dir; user commit; session switch topic",
		"a switch takes back the user's rename, with an edit":     "start; user rename a; user commit; session switch topic",
		"a rebase drops a commit of what the user had pulled":     "session correct a 1; session commit; user pull up2; session commit; session pull up2 rebasing",
		"a branch takes both ends of a committed rename":          "session rename b; session commit; commit-branch",
		"a branch takes both ends of an untracked file's rename":  "user add n; session rename n; commit-branch",
		"a branch takes a directory that both have renamed":       "session rename-dir; park; user rename-dir; user commit; commit-branch",
		"a branch takes the session's revert of its own commit":   "session insert a 0; session commit; session cut a 0; commit-branch",
		"a branch takes that revert after another run":            "session insert a 0; session commit; session cut a 0; park; start; commit-branch",
		"a branch lacks a file that was committed and removed":    "session add n; session commit; session remove n; commit-branch",
		"a renamed file is written back over the user's commit": `session rename a; session read a; user insert a 3; user commit; linger
session insert a 0 from-memory`,
		"the session sees a watched directory under its new name":                "session rename c; user rename e; user rename-dir; session commit",
		"a session that stayed behind goes on after a branch":                    "session insert a 3; user switch topic; linger; commit-branch; session insert c 2; session commit",
		"the session renames its copy of a file that the user deleted":           "session correct a 4; user remove a; linger; session rename a",
		"a branch keeps a file that the user has renamed twice":                  "user rename e; session commit; user rename e; commit-branch",
		"an undo gives back a commit that was set aside":                         "session insert a 0; session commit; user insert b 0; user commit; commit keep; park; start; undo",
		"the user saves a file just after the session has renamed it":            "start; user insert b 0; session rename a; session correct a 1; user format a 2",
		"a rebase keeps a base that is later than the adopted commit":            "session format c 1; session commit; user pull up0; park; user correct a 1; session correct a 1; user correct a 4; user commit; linger; session commit; session pull up0 rebasing",
		"an undone commit is not the user's save":                                "session insert a 4; user insert b 1; commit keep; linger; undo; user insert a 2",
		"the user deletes a file just after the session has moved its directory": "start; user insert a 0; session rename-dir; user remove e hastily",
		"a read of a file that an undo put back is not of the user's":            "session read n; user add n; session add n from-memory; commit keep; undo; session status; session rename n",
		"a new branch keeps the user's commit on a branch that they have left":   "session correct a 0; user insert b 1; user commit; commit-branch; user insert a 0 by-rename; user commit hastily; session switch new; session correct a 4 by-rename; user switch topic; session commit",
		"a squash commits a flagged reset":                                       "session correct c 0; session commit; park; user insert a 0; user commit; user insert a 2; refresh; session reset; session correct a 0; session commit; user insert a 1; user commit; commit-squash",
		"a rename is committed after the user's commit is followed":              "session rename a; user pull up2; linger; session commit",
		"a renamed file does not take in the user's switch":                      "user pull up2; session switch new; park; user switch topic; session rename a; session rename b; session commit",
		"a branch takes a rename after the user's merge":                         "user switch topic; session rename a; user pull up2; commit-branch",
		"a switch restores a line whose deletion is committed later":             "user cut b 3; session commit; session switch topic; user insert a 0; user commit",
		"an undo gives back the commits of a branch that was rebased":            "session switch new; session insert a 0; session commit; park; commit-rebase keep; refresh; start; undo",
		"an undo gives back a squash that the session has followed":              "session format b 4; session commit; park; commit-squash keep; start; undo",
		"a commit just after the user's is mended once they have left the branch": `session correct a 1; user pull up2; session commit; user switch new; linger
			session rename-dir; user correct a 2 by-rename; user commit hastily; session commit; park; user switch main`,
		"a stale commit is mended after the files have followed a switch": `user correct a 0 by-rename; user correct a 2; session insert a 0 from-memory
			commit keep; session read a; user insert a 0 by-rename; user commit; session correct a 2 from-memory; session commit
			user switch new; session rename-dir`,
		"an undo of a directory's rename is no deletion by the user": "session status; user pull up2; session rename-dir; commit; undo",
		"a renamed file is dropped from a merge that had it":         "session insert a 0; session commit; user insert a 0 by-rename; session pull up2; session rename a",
		"a branch does not pass over the deletion of a pulled line":  "session status; user pull up2; session cut a 4; commit-branch",
		"a line taken back in a file that the user has renamed": `session pull up2 rebasing; user correct b 4 by-rename; session cut b 4; refresh
			user rename b; session reset`,
		"the user's commit on the same branch is no switch": `session pull up2; user cut a 4; user commit; user pull up2
			session cut b 4 by-rename; commit-branch`,
		"an undone rebase is no deletion by the user":              "session insert a 1; session commit; user cut a 0 by-rename; user commit; commit-rebase; undo",
		"a conflict over a second rename does not delete the file": "user rename a; session rename a; user commit; session commit; session correct a 3; user correct a 3; session commit; commit",
		"a conflict over two renames of an unseen base keeps the file": `session read n; user add n by-rename; session add n from-memory; user add m; session pull up0
			commit keep; undo; user rename n; session rename-dir; session commit; user rename c; park; commit`,
		"a renamed file follows a commit, a switch and a pull": "session rename a; user correct a 4; user commit; linger; user switch topic; linger; user pull up1",
		"the user renames a file whose move has landed":        "session rename-dir; commit keep; refresh; user rename c; user insert c 2 by-rename; session insert c 0",
		"a refresh mends a commit just after the user's": `session correct a 1; user pull up2; session commit; user switch new; linger
			session rename-dir; user correct a 2 by-rename; user commit hastily; session commit; park; refresh`,
		"a conflict does not cost a session that stayed behind its commit": `session insert a 3; session insert b 3; user insert a 2 by-rename
			session insert a 2 by-rename; session commit; user switch new; linger; session commit`,
		"a branch mends a stale commit whose file has landed": `session insert b 4; user insert b 1; user commit hastily; session commit
			user rename e; user commit; commit keep; park; commit-branch`,
		"a snapshot does not take in the user's rename through a branch": "session rename a; user rename a; commit-branch; session commit",
		"a snapshot does not take in the user's switch through a branch": "user insert a 1; user commit; session insert a 1; session commit; user switch topic; commit-branch; session commit",
		"a branch that the session has left is mended too":               "user insert a 3; user commit; session switch new; user switch topic; session commit; session switch new; park",
		"so is one that the last branch has gone on from": `user insert a 3; user commit; session switch new; user switch topic; session commit
			session switch new; session insert b 1; session commit; park`,
		"an undo brings back no doubt about a fresh write": "session read a; user correct a 2; session insert a 4 by-rename from-memory; commit-branch; undo; start; refresh",
		"a commit of the user's is no switch, once the session has a side branch": `session insert a 3; session insert b 1; user insert a 3; user commit
			session commit; commit keep; session insert a 3; session commit; park`,
		"a rejected file keeps, in a merge, the line that the user has pulled too": `user switch topic; session insert a 0; park
			user insert a 0 by-rename; session commit; session pull up0; user commit; user pull up2`,
		"the user deletes a file that the session's switch has just moved": `user rename-dir; session commit; user switch main
			session switch topic; user remove e`,
		"a rejected file keeps the user's commit that the session has rebased": `user insert a 4; user commit; user switch topic
			session pull up1 rebasing; user switch main`,
		"a deletion that has landed on a new branch is the user's own": `session remove b; session switch new; session commit; park; commit
			session insert a 0; session commit`,
		"a new file outlasts the user's rename of its directory":  "session add m; park; user rename-dir; start",
		"a session sees a directory that a pull has brought back": "user rename c; session rename-dir; commit keep; user pull up2; linger; session commit",
		"a file that the user has put back stays in the session's commit": `user rename e; session rename-dir; session switch new; user commit
			session commit; user switch topic`,
		"the user's merge on a branch that they have left is not mended": `user rename a; user commit; session rename a; user pull up2; commit-branch
			user switch topic; session switch main; user pull up2; commit-branch`,
		"a read of the session's own file is not one of the user's save": "start; linger; session insert b 3; user insert b 3 by-rename hastily; linger; session read b; linger",
		"a stale file is mended after its rename has landed":             "session format c 0; session commit; session rename a; user pull up2; commit-rebase keep; session commit",
		"also if the session has edited it and been resumed": `session format c 0; session commit; session rename a; user pull up2; commit-rebase keep
			session correct a 2 by-rename; session commit; park; start`,
		"a file follows the user's second rename of its directory":             "session format c 1; user rename-dir; refresh; user rename-dir; user insert c 4 by-rename",
		"a landed rename is not half taken out after a switch":                 "user remove b; user commit; session rename-dir; commit keep; session commit; user switch topic; user commit",
		"nor is the user's own rename":                                         "user insert a 1; user commit; user rename b; session commit; user switch topic; user commit",
		"nor one that the user commits on their branch":                        "session rename e; commit-rebase; session switch topic; session commit; user commit",
		"a rejected rename leaves the name that the user has again":            "user rename a; session commit; user commit; session rename a; user switch topic",
		"a clash does not hide a file under both of the user's names":          "user rename b; session commit; user rename b; park; user commit; session commit",
		"nor does a refresh during a clash":                                    "user rename-dir hastily; session commit; user rename-dir; user commit; refresh; session commit",
		"a file that is renamed on the user's branch lands on the session's":   "session switch topic; user rename a; user commit; refresh; commit-branch",
		"and so does the session's edit to it":                                 "session switch topic; user rename b; user commit; session insert b 1; session commit",
		"an edit to a file that only the user's branch has":                    "session switch topic; user add n; user commit; session insert n 1; session commit",
		"a branch lets go of a directory in which the user has renamed a file": "session add n; user commit; session rename-dir; user rename e; commit-branch; session commit",
		"the session commits the file that the user kept as HEAD moved": `session switch topic; session insert a 0; user insert a 0; commit keep
			session insert b 0; session commit`,
		"a switch does not take back what the session has merged": `user switch topic; session switch up0 fetching; session format a 2; session commit
			session pull up2; user pull up2; park; user switch main; session commit; commit-branch`,
		"the session commits two versions of the user's renamed file": `session switch topic; user rename b; session commit; user correct b 2
			user commit; session commit`,
		"a deletion stays on the branch that the session leaves": `session switch up0 fetching; user pull up1; session switch up1 fetching
			session cut b 4; session commit; session switch up0 fetching`,
		"a dropped file leaves the commit at which the session stayed": `session insert c 3; park; user insert c 2; user commit; session insert c 2
			session rename-dir; session commit; user switch topic; session rename-dir; session commit`,
		"a merged edit stays, although the branch of the user's switch has it too": `user pull up2; session format a 1; session commit; session switch up1 fetching
			park; commit; user insert b 3; user commit; session pull up2; session cut b 4; session commit; user pull up2; user switch main`,
		"the session writes exactly the user's file":       "session read c; user cut c 4; session cut c 4 from-memory; commit-branch",
		"a stale commit is mended after the user's switch": "session insert a 4; user insert a 1; user commit hastily; session commit; user switch topic",
		"a branch that the session has left does not lose the user's pull": `session insert a 3; session commit; session switch up2 fetching
			session cut b 4; user pull up2; park; commit keep; session insert c 0; refresh`,
		"a dropped file keeps the lines of the branch that was merged into": "session switch topic; session pull up2; user insert a 4; user commit",
		"a switch back to the old name does not delete the user's renamed file": `session rename-dir; user rename-dir; user commit; session commit
			park; session switch up0 fetching`,
		"the session corrects one of the other branch's lines, and commits the rest": `user correct b 0; user commit; session switch new; park
			user switch topic; user pull up2; session correct b 4; session commit`,
		"an undone rename brings back a file that the user has deleted": "session rename a; commit keep; user remove a; undo",
		"a commit is adopted once, though the session has moved the branch that it left": `session format a 4 by-rename; session commit
			session switch up1 fetching; user pull up2; user switch topic; refresh; user pull up2`,
		"the session cuts a line that the user pulled on another branch": `session status; user switch topic; session pull up1
			user pull up1; session cut a 4; session insert a 0; session commit`,
		"the user's switch carries an uncommitted deletion along": `user rename c; user commit c; user switch topic; session commit
			user commit`,
		"a merge brings in what the session had committed from another branch": `user pull up1; session format a 0; user switch topic
			session commit; user pull up2; session insert b 3; session commit; session pull up1; commit-branch`,
		"a line that the user deleted and restored is not new": `session status; user remove a; user pull up0; session cut a 4
			user cut a 4`,
		"the session reads a merged line after git has rewritten the real file": `session correct a 3 by-rename
			user format a 4 by-rename; user commit; commit-branch; user pull up1; user pull up0 rebasing; commit; session correct a 4`,
		"a commit that landed on a side branch is not mended later": `session rename a; user cut a 4 by-rename; user commit
			session commit; user insert c 4 by-rename; user commit; commit; session switch new; park; session commit`,
		"the session adds a file like one on the branch that the user has left": `user add m; user commit; session rename-dir
			user switch topic; commit-branch; session add m; user pull up2; commit-branch`,
		"an adopted commit does not make the user's merged edit the session's": `session insert a 3 by-rename; session commit
			user insert a 2 by-rename; session switch topic; refresh; user commit; user switch topic`,
		"a committed hard reset that undoes the user's commit is flagged": `session pull up2; session cut c 4; session commit; park
			user pull up2; user correct a 1 by-rename; user commit; session reset; refresh; session commit`,
		"an undo leaves the session what it has pulled since": `session insert c 3 by-rename; session commit; commit-rebase keep
			session pull up2; user pull up2 rebasing; undo`,
		"the session's switch removes one of two copies": `user rename c; user pull up2; session commit; session switch up0 fetching
			user cut c 2`,
		"the session cuts a pulled line from a file that the user had renamed": `user rename-dir; user commit
			session switch up2 fetching; park; user pull up2; session cut c 4; session commit`,
		"an undo moves back a branch that the session had left": `user switch new; session correct a 1 by-rename
			user insert c 0 by-rename; user commit; session commit; user switch main hastily; session pull up2; session commit
			session switch up1 fetching; commit keep; undo`,
		"a directory that is hidden for a rebase is not the session's deletion": `session insert a 1 by-rename; user rename c
			session commit; park; user rename-dir; user commit; start; user switch topic`,
		"a commit that the files have left is not adopted again": `session reset up2 fetching; user pull up2; user switch topic
			user pull up1; commit-branch`,
		"a switch to the user's deletion does not hide the session's rename": `session rename b; session switch topic; user remove b
			user commit; session switch main`,
		"the session commits the user's edit of another branch's file": `user insert c 0; user commit; session correct a 3
			user switch topic; user insert c 2; session commit`,
		"or an edit that is like the line which that branch lacks": `user insert c 0; user commit; session correct a 3
			user switch topic; user insert c 0; refresh; session switch main; session commit`,
		"both commit the user's rename, and the session cuts a line that both pull": `user rename-dir; session status; user commit
			session commit; user pull up2; session pull up2; session cut c 4`,
		"the session's edit makes a file like the one on the branch that the user switches to": `user cut a 4; user commit
			session switch up2 fetching; session cut b 4; user pull up2; user switch topic; commit-branch`,
		"a rebased copy of the user's commit is not from their other branch": `user insert b 0 by-rename; user commit
			session pull up2 rebasing; user switch topic; user pull up2; user switch main`,
		"the session edits next to a line that only the user's branch has": `session switch topic; park; user pull up2; session commit
			session insert c 4 by-rename; session commit`,
		"a removal is flagged after its rename has landed again": `session status; user add n; session rename n; commit; undo
			session insert a 1; commit keep; session remove n`,
		"and after a second rename has landed": `session insert a 1; user add n; session rename n; commit keep; session rename n
			commit keep; session remove n`,
		"and after an edit and then a rename have landed": `start; user insert a 0; session insert a 3; commit keep; session rename a
			commit keep; session cut a 0`,
		"a switch takes back a landed edit whose commit was set aside": `session insert a 4; user pull up2; session format c 1
			session commit; commit keep; session switch up1 fetching`,
		"the session corrects a line of an older branch that the user switched to": `user switch topic; user pull up2
			session switch new; user switch main; session correct c 4; session commit`,
		"the session only switches":                            "session switch topic",
		"both switch, and the session cuts that branch's line": "session switch topic; session cut a 3; park; user switch topic",
		"the session's own branch stays its own after a rebase": `session switch new; session insert c 3; session commit; commit-rebase keep
			session insert c 2; session commit; user correct a 0; user commit; refresh`,
		"a pulled line that the session removes is removed knowingly": "session pull up0 rebasing; session cut a 4 from-memory; park; commit; session commit",
		"an undone squash is not the user's deletion":                 "session add n; commit-squash; undo",
		"a branch does not take half of a rename that has landed":     "session rename-dir; session reset; session add m; session rename-dir; user rename e; commit; commit-branch",

		"the session corrects a line that was merged into its renamed file": "session rename a; user pull up2; linger; session correct a 4",
		"the session cuts a line that was merged into its renamed file":     "session rename a; user pull up2; linger; session cut a 4",
		"or one that was merged into its renamed directory":                 "session rename-dir; user pull up2; linger; session cut c 4",
		"the session deletes a renamed file without seeing what was merged": "session rename-dir; user pull up2; linger; session remove c",
		"the session renames a file of both that the user has deleted":      "start; user insert a 3; session correct a 3; user remove a; linger; session rename a",
		"the session cuts the user's line before its reads are watched":     "start; linger; user insert c 2 hastily; session cut c 2 by-rename",
		"the user pulls on the branch whose files the session committed": `user pull up2; user correct c 1; user commit; session switch new
			user switch topic; session commit; user pull up2`,
		"the session commits what the user had pulled on another branch": `user pull up0; user insert a 1; user commit; session switch new
			user switch topic; user pull up0; session commit; user switch main`,
		"both pull on their own branch, and the session cuts that line": `session switch topic; session pull up1; user pull up1
			session cut a 4`,
		"the session cuts a fetched line of a file that no switch has changed": `session correct c 3; park; user cut b 4; session commit
			session switch up2 fetching; session cut b 4; user pull up2; user switch topic; commit-branch`,
		"what the user's new branch lacks stays in the session's merge": `user switch topic; session switch new; user switch main
			session commit; session pull up0; user pull up2`,
		"a discard leaves the user's line in a commit on another branch": `session insert a 1; user pull up2; session commit
			user switch topic; session commit; session pull up2; session correct a 3`,
		"the session edits what the user committed on a branch and left": `user pull up2; session switch topic; commit; user correct a 4
			user commit; session switch new; user switch main; commit-branch; session correct a 3; commit-branch`,
		"a refresh does not move a branch that lacks the user's commit": `user correct c 4; user commit; session switch up1 fetching
			user pull up1; refresh; session commit`,
		"adoption keeps another branch's lines in a renamed file's base": `user insert a 0; user commit; session switch new
			user switch topic; session rename a; session commit; session pull up1; user pull up2`,
		"a pulled line's correction stays behind with its branch": `session switch up2 fetching; user pull up2; session correct a 4
			session commit; session switch topic`,
		"a commit of another branch's file holds the session at a switch": `user pull up2; session correct a 4; user switch topic
			session rename-dir; commit-branch; user pull up2; session commit; user switch main`,
		"a snapshot's discarded file is not committed on another branch": `session switch topic; user correct a 3; user commit; commit keep
			session commit`,
		"the session cuts its own branch's line after a refresh": `session status; user pull up2; session switch topic; refresh
			session cut a 3; commit-branch`,
		"the session corrects its own branch's line after a refresh": `session status; user pull up2; session switch topic; refresh
			session correct a 3; session commit`,
		"a refresh brings the user's switch into files of the session's merge": `user pull up2; session switch topic; session pull up2
			user switch topic; refresh; session commit`,
		"a branch keeps the lines of the one that the session switched to": `session switch topic; session pull up0; user pull up0
			session cut a 4; commit-branch`,
		"the session pulls, and switches to a branch that has the pull": `user switch topic; user pull up2; user remove b; user commit
			user switch main; session pull up2; session switch topic`,
		"a branch keeps the user's commit on the branch that they left": `session insert a 2; user correct a 3; user commit hastily
			session commit; user switch topic; commit-branch`,
		"the user switches after the session has corrected a merged line": `user switch topic; session pull up0; session correct a 4
			session commit; user switch main`,
		"the index shows that a reset was a hard one": `session reset up0 fetching; user pull up2; session cut a 4
			session insert a 2`,
		"a hard reset that has left no trace passes for a soft one": `session reset up0 fetching; user pull up2; session cut a 4
			session insert a 2; session commit`,
		"the user rebases a commit whose line the session has removed": `user switch topic; session switch up1 fetching; user pull up2
			session cut b 4; user pull up0 rebasing`,
		"a gc does not hide that a refresh brought the user's switch": `user pull up2; session switch topic; session pull up2
			user switch topic; refresh; session commit; session gc`,
		"many commits do not hide what the session checked out itself": `session status; user pull up2; session switch topic; refresh
			session cut a 3; ` + strings.Repeat("user insert b 0; user commit; ", 21) + `commit-branch`,
		"a rename by the user in a directory that has landed":                             "session pull up2; user pull up2; session rename-dir; commit keep; user rename e",
		"the session writes again after a cut that the watch has missed":                  "start; linger; user insert c 0 hastily; session cut c 0 by-rename; linger; session insert c 3",
		"an edit that both made is settled by a commit":                                   "session format a 1; user format a 2; user commit; session insert b 0; commit; user switch topic",
		"a commit of nothing settles no edit":                                             "session format a 1; user format a 2; user commit; commit; user switch topic",
		"the user renames a file whose rename has landed":                                 "session rename a; commit; session insert a 2; park; user rename a; start",
		"the real file lacks a line of the commit that has landed":                        "session pull up2; session cut a 4; commit-rebase keep; session correct a 4; session commit",
		"a cut that the first scan has missed":                                            "session status; park; start; user insert a 2 hastily; session cut a 2; session read a; user cut a 4 by-rename; session insert a 0 from-memory",
		"the user commits a landed removal of a pulled line":                              "session pull up2; session cut a 4; park; user pull up2; commit-rebase keep; session correct a 4; session commit; user commit",
		"a correction stays behind with its branch":                                       "user insert a 1; session correct a 1; session commit; user commit; session switch up1 fetching; user pull up1",
		"the session edits a file after committing another branch's version":              "user pull up2; session insert b 4; user switch topic; session commit; user pull up2; session insert a 1",
		"git moves a file onto the user's second copy":                                    "user rename c; session insert c 4; user pull up2; session commit; user cut c 0; session switch up1 fetching",
		"an undo moves back a file that the session never had":                            "session switch topic; session rename-dir; park; user add m; user commit; start; commit keep; undo",
		"a formatter writes back what it read before the save":                            "session format c 1; park; commit keep; start; session read c; user cut c 3; session format c 4 by-rename from-memory",
		"a conflict drops a file that an earlier commit has":                              "session switch topic; session correct a 3; commit keep; session commit; user correct a 1; session correct a 1",
		"the session resets its correction away":                                          "session add n; user add n; user insert c 2; user commit; session correct c 2; session reset up2 fetching; user pull up2",
		"a deletion stays behind with its branch, though the file is the same":            "session switch up2 fetching; user pull up2; session cut b 4; session commit; session switch main",
		"adoption finds the base of a renamed file by its new name":                       "user insert a 0; user commit; session switch new; user switch topic; session rename a; session commit; session pull up1; user pull up2 hastily",
		"a clash brings back no old name of a file that the session renamed":              "session rename c; session insert a 4; session commit; park; user rename-dir; refresh; start; park; user insert a 4; user commit; start",
		"a clash brings back no old name of a file that the session deleted":              "session insert a 4; session commit; park; user rename-dir; start; session remove e; park; user insert a 4; user commit; start",
		"adoption finds a renamed file whose old name has no clear base":                  "user insert a 0; user commit; session switch new; user switch topic hastily; session rename a; session commit; session pull up1; user pull up2 hastily",
		"git removes a directory whose files were kept out of the session":                "session correct a 1; session commit; user rename-dir; session add m; park; user correct a 1; user commit; session commit; session switch topic",
		"a reset restores a line in one of two copies":                                    "session cut a 4; user rename a; session commit; park; user cut a 2; session reset",
		"a similar line after a reset is a correction":                                    "user insert a 1; session reset; user commit; session insert a 1; session commit",
		"a write from memory just before a branch is made keeps the user's merged commit": "start; session correct a 1 by-rename; user format a 4; session format a 3; session correct c 2; session read a; user correct a 4 by-rename hastily; user commit; session correct a 1 by-rename from-memory; commit-branch",
		"a switch leaves the older of two copies":                                         "session correct c 1; user cut c 3; user rename c; session commit; session switch topic",
		"a swept rename stays when the user renames the file again":                       "session correct b 0; session commit; user rename-dir; user commit; session commit; session pull up0 rebasing; user rename e hastily; user commit",
		"the commit at which a session stays keeps its own files":                         "session insert a 0; user correct a 1; user commit; session correct c 3; session commit; session insert a 3; user switch topic; session commit; commit-branch",
		"the user renames a file in a directory that a rebase has just made anew":         "session correct b 0; session commit; user rename-dir; user commit; session commit; session pull up0 rebasing; user rename e; user commit",
		"adoption keeps the user's line in a base although the session wrote next to it":  "user correct c 3; session commit; user commit; user switch topic; session switch new; session pull up2; user pull up2; session insert c 3",
		"a merged upstream commit does not take back a line of the session's own branch":  "session insert a 2; user correct c 3; user commit; park; refresh; session commit; user switch topic; session switch new; session pull up2; user pull up2; session insert c 1; session commit",
		"a rename just after a pull moves the pulled version":                             "session remove e; user pull up0 hastily; session rename a; park; session cut a 4",
		"a rename that the user half commits is a new file to another branch":             "session switch topic; user rename a; refresh; user commit a; commit-branch",
		"a rebase that settles a renamed file's unclear base is flagged":                  "session status; user pull up2; linger; session rename b; session cut b 4; session commit; user insert a 4; user commit; commit-rebase",
		"the user edits a landed file on the branch that they switched to":                "user pull up2; session correct a 1; session commit; user switch topic; refresh; commit keep; session commit; user insert a 0",
		"two commits of the user's each rename a file that the session holds":             "session insert a 1; session commit; park; user insert a 1; user rename b; user commit; user rename c; user commit; session rename-dir; session correct b 2",
		"the user commits a landed file on the branch that they switched to":              "user pull up2; session correct a 1; session commit; user switch topic; refresh; commit keep; session commit; user insert a 0; user commit",
		"a landed correction of another branch's line leaves the file that branch's":      "user pull up2; user correct a 1; user commit; session format c 2; session commit; user switch topic; refresh; session correct a 1; commit keep; session commit; user rename a",
		"a switch away and back is no deletion of what the user renamed":                  "session switch main; user rename-dir; user commit; session switch up1 fetching; user pull up2; session switch main; commit-branch",
		"adoption takes no commit from the branch that the session left":                  "session read n; user add n; session add n from-memory; user commit; commit-branch; session switch up1 fetching; park; user pull up2; session switch main; commit-branch; user insert a 2; user commit; park; commit-branch",
		"a dropped file keeps the lines of the branch that it was committed on":           "session pull up2; commit-rebase; session switch topic; session correct a 2; session commit; user insert a 2",
		"a commit that ends a clash shows the session the user's files again":             "session rename e; session commit; park; user rename e; user commit; start; commit keep; session commit",
		"adoption does not hide the removal of a later pull's line":                       "session switch new; user switch topic; session commit; session switch topic; user pull up1; session cut a 4 by-rename",
		"a stayed commit keeps a file that the session has renamed again":                 "session status; user rename c; user commit; session rename-dir; session commit; park; user switch topic hastily; session commit; session rename-dir",
		"the session removes a line that it checked out before the user pulled it":        "session switch up2 fetching; user pull up2; session cut a 4; user rename a; user switch topic; commit-branch",
		"a landed rename follows the user's commit under both names":                      "session insert c 4; session commit; park; user insert c 1; user commit; session rename c; commit; linger; undo",
		"a refresh brings the user's next line along with the one that a commit lacks":    "session cut a 1; session commit; user correct a 0; user commit; user switch new hastily; session format a 4; session commit; user insert a 0; refresh",
		"the session removes a line of its branch that the user has merged into theirs":   "session status; park; user switch topic; session switch up0 fetching; park; user pull up0; session cut a 4; commit-branch",
		"a switch back to the user's pull writes the line that the session then removes":  "session insert a 4; review; user pull up1 hastily; session commit; session switch up1 fetching; session cut a 4; session commit",
		"both sides commit a rename from before the session, on different branches":       "user pull up2; user rename-dir; session correct a 3; user switch topic; session commit; user commit",
		"an edit stays the session's though the user's other branch has the same":         "session correct c 4; user pull up2; session commit; user cut c 4; session switch up2 fetching; session cut c 4; user commit; park; user switch topic; session commit; commit-branch",
		"a resume keeps a file that the session has put back since its commit":            "session insert c 4; session commit; session cut c 4; park; user cut c 1; start; commit-branch",
		"a refresh keeps a file that the session has put back since a switch":             "session switch up2 fetching; session cut c 4; park; user cut c 1; refresh; start; commit-branch",
		"a refresh lets go of a deletion that the user had made first":                    "session correct c 4; user pull up2; session commit; user cut c 4; session switch up2 fetching; session cut c 4; park; user insert c 2; refresh; commit-branch",
		"the user commits and renames a file that the session has added too":              "session add n; park; user add n; user commit; user rename n; refresh; commit-branch",
		"the user moves a landed file away after the session's stale commit":              "session insert c 4; session switch new; user switch new; commit; commit-branch; user insert c 4; user commit; session commit; user rename-dir",
		"an undo keeps a file that the session has since added to a directory":            "session rename-dir; commit-branch; session add m; undo",
		"a session that stays keeps its merge, and its HEAD outlasts a partial branch":    "user correct b 3; user commit; session pull up0; session cut c 4; user pull up2; user switch new; session commit; park; commit-branch; session correct c 3; undo",
		"mending leaves no renamed file under neither name": `session rename b; user cut a 0; user commit; linger; session commit; park; refresh
			session cut c 4; session commit; user pull up2; session rename a; commit keep; user rename b; session commit; session remove b
			commit keep; undo; user insert c 0; user commit; linger; user switch new; session switch main; session rename-dir
			session switch new; user switch topic; session rename-dir; commit-branch; user add n; session correct c 0; session commit
			park; commit-branch; session rename-dir`,
		"a dropped copy takes no other copy out of the commits":                               "session insert a 1; user rename e; session rename e; user commit; refresh; session commit; user switch topic; session rename-dir",
		"the user deletes another branch's version of a file":                                 "session switch up1 fetching; user pull up2; user switch topic; park; user remove b; session commit",
		"a dropped rename keeps the old name that a switch has brought back":                  "user rename-dir; session commit; user rename e; user commit; session rename c; park; user switch topic; session rename c; park; start",
		"the session leaves the user's branch and removes a line that only its own has":       "session commit; user pull up2; user switch topic; session switch main; session cut c 4; user cut a 3; commit-branch",
		"a reset takes back what has just landed under the user's new name":                   "session cut a 4; session commit; park; user rename a; user commit; start; commit; session reset",
		"a line from the start comes back between a commit and its undo":                      "user pull up2; session switch topic; commit keep; user pull up2; undo",
		"the session commits the user's correction of one of two copies":                      "user rename a; user switch new; user reset; session commit; session switch main; user correct a 0; session commit",
		"the session leaves a later commit of the user's other branch":                        "session commit; user pull up2; user switch topic; user correct a 4; user commit; park; session switch up1 fetching; session cut b 4; commit-branch",
		"a switch replaces a file that the user deletes and then gets back":                   "session correct a 4; session commit; park; commit keep; session add n; user remove a; session switch up0 fetching; user pull up2",
		"both commit the user's rename, and the user then leaves it on their branch":          "user rename a; session commit; user commit; park; user switch topic; commit-branch",
		"the user renames and replaces a file in a directory that they had renamed":           "session correct a 3; user rename-dir; session cut c 3; user rename c; user insert c 0 by-rename",
		"the session commits just as the user renames a watched directory":                    "session insert c 4 by-rename; user rename e; user rename-dir hastily; session commit",
		"the user commits a new name and not the removal of the old one":                      "session pull up1; user rename a; user commit a; user insert a 0 by-rename",
		"the user saves again before anything has kept their first save":                      "start; user insert c 1 by-rename hastily; session cut c 1 by-rename; session insert c 2 by-rename; user insert c 4 hastily; session status",
		"the user keeps their own name for a directory that both have renamed":                "session rename-dir; user rename-dir; commit keep; commit-branch; commit-branch",
		"the user renames again what both have committed":                                     "session status; user rename-dir; session reset; session switch new; session commit; user commit; park; user rename-dir; start; commit-branch",
		"the session commits the user's other branch, and then switches away":                 "user add n; user commit; session switch new; user switch topic; session commit; session switch main",
		"the session goes on with a stale file that has landed, onto a branch":                "session read a; user correct a 2 by-rename; user commit; session cut a 0 from-memory; commit keep; session cut a 1; commit-branch",
		"the session goes on with a stale file that has landed, and commits it":               "session read a; user insert a 2; user commit; session insert a 0 from-memory; commit keep; session insert a 1; session commit",
		"a rebase takes the user's edit to another branch in the session's commit":            "session format b 2; session commit; park; user correct a 4; user commit; session switch new; session correct a 4; user switch topic; session commit; commit-rebase",
		"a switch brings back the old name of a file that the session has renamed":            "session rename-dir; user rename-dir; session commit; park; user rename a; user commit; session rename a; park; user switch topic; start; user remove a",
		"the session has taken back its own commit's edit, which clashes with the user's":     "session insert a 4 by-rename; session commit; session cut a 4 by-rename; park; user pull up1; session insert a 3; commit-branch",
		"the session removes a line that a refresh has brought to a discarded file":           "session insert a 2; user insert a 2; user commit; commit keep; refresh; session commit; session cut a 2; session rename a; commit-branch",
		"the session repeats its edit in a file that it has landed anew":                      "session format a 1; commit; park; user rename a; user commit; session switch topic; park; commit keep; session format a 2",
		"an undo comes after the session has switched away from what landed":                  "session insert a 2; session commit; commit keep; session switch up2 fetching; user pull up2; undo; commit-branch",
		"a refresh brings a line to where the session has removed one that it had fetched":    "session status; user insert a 4; user commit; session reset up0 fetching; user pull up0; session cut a 4; refresh; commit-branch",
		"the session leaves the user's branch within the second of their switch":              "user pull up1; session cut a 0; user switch topic; session commit; session switch main; user insert a 1; user commit; session switch up2 fetching; park; user pull up2; session cut a 4 by-rename; commit-branch",
		"the session leaves the user's branch by way of one of its own":                       "session pull up1; session cut b 4; session commit; park; user pull up1; session cut a 0; user switch topic; session commit; session switch main; user insert a 1; user commit; session switch up2 fetching; park; user pull up2; session cut a 4 by-rename; park; commit-branch",
		"the session writes from memory just what the user had saved before":                  "session read a; user cut a 4; user correct a 4 by-rename; session cut a 4 from-memory; commit-branch",
		"the session corrects a line that a refresh has brought to its renamed file":          "session rename a; park; user insert a 1; session insert a 4; refresh; session correct a 1",
		"a pulled edit that followed a rename outlives the other branch's name":               "user switch topic; user rename a; user commit; session switch new; user switch main; session pull up2; session commit; user pull up2",
		"a pulled edit goes along when a file gets its branch's name back":                    "user switch topic; session pull up2; user rename a; user commit; commit-branch; session switch new; user switch main; session commit; session pull up2",
		"the session removes a line that its reset has brought to a discarded file":           "session rename e; user correct a 4 by-rename; session correct a 4; commit; session reset up0 fetching; user pull up0; session cut a 4 by-rename; commit-branch",
		"a refreshed line is removed in a later run, after another save":                      "session correct a 2 by-rename; user insert a 4 by-rename; refresh; user insert a 0 by-rename; park; session cut a 4 by-rename",
		"the user's new name for a diverged branch is no switch":                              "session rename c; user rename c; user commit; session insert a 0 by-rename; session commit; session correct a 0 by-rename; commit keep; session rename a; session commit; user switch new",
		"a clash does not bring back a committed name that the session has left":              "session rename-dir; user rename c; session commit; user commit; session rename-dir; park; session reset",
		"a discard stays off a branch once the repository has landed":                         "session correct a 4 by-rename; user correct a 0 by-rename; user commit; commit-branch; session switch topic; session insert a 0 by-rename; commit; session correct a 1 by-rename; commit-branch",
		"a dropped conflict does not hide another branch's file":                              "session add m; user pull up2 rebasing; session switch topic; session pull up2; session correct b 4 by-rename; park; user switch topic; session cut a 4; session commit",
		"both sides pull across a rename, and the user rebases":                               "user rename c; user correct c 0 by-rename; user commit; session status; user pull up2 rebasing; session pull up2",
		"a stale commit over the user's pull is mended after the session has left the branch": "session switch up0 fetching; session cut b 2; user switch topic; commit-branch; user pull up2; session commit; session switch up0 fetching",
		"a discarded file is checked out after its commit has gone":                           "session add n; session commit; user add n; session insert a 2; user correct a 2; commit; session switch up2 fetching; user pull up2; session cut a 4; commit-branch",
		"the session rebases the branch that the user switched to on a fetched commit":        "user pull up0; start; user switch topic; session pull up1 rebasing",
		"a file that the session's switch left alone keeps a later base":                      "session insert c 4; user pull up2; session commit; session switch up2 fetching; user switch topic; session correct a 3; user switch main",
		"a change that the user has too goes to a branch with the session's HEAD":             "user pull up2; user insert a 2; user commit; session switch up2 fetching; user switch topic; commit-branch; session commit",
		"a deletion that the user has too goes to a branch with the session's HEAD":           "user pull up2; user add n; user commit; session switch up2 fetching; user switch topic; commit-branch; session commit",
		"a second resume during a clash keeps a file that the user has renamed twice":         "user rename e; session cut c 0; session commit; park; user rename-dir; user commit; session correct a 0; park; session commit",
		"a clash leaves the user's new name alone if the session has committed that too":      "session cut b 3; user rename b; session commit; user commit; park; session rename e",
		"a branch that only the session has leaves it at a refreshed HEAD":                    "session switch new; session insert c 2; session commit; commit-rebase keep; session insert c 0; session commit; user insert a 3; user commit; refresh; commit-branch; session commit a",
		"a discard keeps a file whose rename is split between two commits":                    "user rename a; session commit a; session commit; user insert a 4; session cut a 4",
		"the user's name for a file that both renamed is not the session's after a switch":    "session rename a; user rename a; session commit; session correct a 0 by-rename; park; user commit; start; park; user switch topic; start; user rename a; user commit; park; start; park; user remove a",
		"a commit that the user has rebased is not the session's":                             "user insert a 0; user commit; start; user cut a 1; user commit; session correct a 1; user pull up2; session commit; user pull up0 rebasing",
		"a rebased commit of another branch's files is no removal once the user pulls":        "session switch up0 fetching; user pull up2; session commit; user switch topic; session commit; session pull up2 rebasing; user pull up2",
		"a switch brings back a name whose rename has landed":                                 "session rename b; session commit; commit; session switch topic; session cut b 4; session commit",
		"a second branch does not take half of the user's rename":                             "start; user rename e; session rename-dir; commit-branch; commit-branch",
		"the user saves again just after the session has renamed a file without their line":   "start; user insert c 4 by-rename; session cut c 4 by-rename; session rename c; user insert c 0 by-rename hastily; user commit hastily; linger",
		"a split rename is kept once the user's switch has put the old name back":             "user rename a; session commit a; user correct a 3 by-rename hastily; session insert a 4; session commit; user switch topic",
		"an edit that a reset has thrown away shows that it was a hard one":                   "session correct c 3 by-rename; session reset up0 fetching; user pull up1; session cut a 4 by-rename; session format a 3 by-rename; session commit",
		"both sides switch away from a deletion, and the session repeats it":                  "user cut c 3 by-rename; user commit hastily; session switch up2 fetching; user switch topic; session cut c 3",
		"both sides switch away from a refreshed deletion":                                    "start; user cut c 3; user commit; refresh; session switch up2 fetching; user switch topic; session cut c 3",
		"a branch takes a revert under the user's new name":                                   "session insert a 4 by-rename; session commit; user rename a; refresh; session cut a 4 by-rename; commit-branch",
	}
	backends := []string{"overlay", "copy"}
	if *storyFlag != "" {
		stories, backends = map[string]string{"given": *storyFlag}, append(backends, "frozen")
	}
	home := togetherHome(t)
	for name, story := range stories {
		for _, backend := range backends {
			t.Run(name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				p := newPlay(t, home, backend)
				defer p.close()
				p.act(story)
				p.finish()
			})
		}
	}
}

// In these histories, one side's version of a conflict is a deletion alone, because the file's other name is no change.
func TestTogetherKeepsTheLastCopy(t *testing.T) {
	for name, history := range map[string]struct {
		story string
		keep  session.OnConflict
	}{
		"the session's switch puts the old names back": {
			"session rename-dir; user rename-dir; user commit; session commit; park; session switch up0 fetching; park", session.KeepSession,
		},
		"the user's switch puts an old name back in a directory that the session renamed": {
			"session status; user rename c; user commit; session rename-dir; user switch topic hastily; session commit; session rename-dir; park", session.KeepReal,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlay(t, togetherHome(t), "overlay")
			defer p.close()
			p.act(history.story)
			err := p.with(func(s *session.Session) error {
				_, err := s.Commit(p.ctx, session.CommitOptions{OnConflict: history.keep})
				return err
			})
			if files := readProject(p.user.top); len(files.pathsOf("c")) == 0 {
				t.Errorf("the file is under no name, and the commit gave %v", err)
			}
		})
	}
}
