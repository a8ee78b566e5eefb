package session_test

import "testing"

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
	}
	if *storyFlag != "" {
		stories = map[string]string{"given": *storyFlag}
	}
	home := togetherHome(t)
	for name, story := range stories {
		for _, backend := range []string{"overlay", "copy"} {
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
