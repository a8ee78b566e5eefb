// Package gitrepo understands a session's change to a git directory as commits, refs and staged
// entries, and turns it into file edits. It writes no real file. It runs git on a session's data only
// in a temporary repository of its own, so no configuration, hook or attribute of a session takes effect.
//
// # Terms
//
//   - The base is the repository as the session found it, the head is the repository as the session has
//     it, and the live or real repository is the user's, as it is now. Git's own HEAD is in capitals.
//   - A change lands when it is written to the real repository.
//   - A real file shows through when a session on overlay has no version of its own, and so reads the
//     real one.
//   - An operation is a merge, rebase, cherry-pick, revert, am or bisect, which can be left unfinished.
//   - A file is stale if the session built it on a version from before the user's commit. To mend a commit
//     is to put the user's edits back into its stale files.
//   - A worktree is named by the prefix of its files in the common directory: "" for the main one, and
//     "worktrees/NAME/" for a linked one. A checkout is a worktree together with its files.
//
// # Parts
//
// Plan is the main function. It uses a planner, which connects these types and calls them in order:
//
//   - A comparison reads. It has a repoView for each of base, head and live, an objectStore that
//     queries git, and the first error of any step. Most other types embed it.
//   - A changeFinder turns changed files into moves of refs and changes to worktrees, and a describer
//     puts those into words.
//   - A revertGuard mends commits that undo the user's by accident. Each usersWorktree has its own. Its
//     staleFinder finds the files that lack the user's edits, its otherBranchGuard those that come from
//     another of the user's branches, and its commitMender rewrites the commits that hold either.
//   - A dropFinder checks that the finished plan leaves the user's new commits, tags and stashes a ref.
//   - A placer rebases or squashes the session's commits onto the user's branch. It merges trees in a
//     draftStore, which holds new objects in memory until they are known to land.
//   - A merger for each part of a repository decides what lands: refs, worktrees, indexes, reflogs,
//     other files, shallow boundaries and objects.
//   - An editPlan collects the edits to files, and a report collects the lines that people read.
//
// PlanCleaning comes before all that. It returns the session's repository without what the user has
// discarded, and the caller gives that to the planner as the head.
package gitrepo
