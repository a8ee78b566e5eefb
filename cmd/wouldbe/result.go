package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/wouldbe-cli/wouldbe/internal/report"
	"github.com/wouldbe-cli/wouldbe/internal/text"
	"github.com/wouldbe-cli/wouldbe/session"
)

// printDone is printResult for work that may be done already. If the work was logged, a failure to print is
// only a warning, because a failing exit status would tell a script that nothing had changed.
func (con *console) printDone(did string, r *session.Result, dryRun bool) error {
	if r.ID == 0 {
		return con.printResult(did, r, dryRun)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := con.printResult(did, r, dryRun); err != nil {
		con.say("it is done, as entry %d, but: %v", r.ID, err)
	}
	return nil
}

// printResult says what a commit, a discard or an undo did. The word did is the verb's past participle.
func (con *console) printResult(did string, r *session.Result, dryRun bool) error {
	if con.json {
		return con.printJSON(report.Result(r, dryRun))
	}
	for i, c := range r.Conflicts {
		if i == 10 {
			con.say("and %s", text.Count(len(r.Conflicts)-i, "more conflict"))
			break
		}
		con.say("conflict at %s: %s", text.Quote(c.Path), c.Reason)
	}
	for _, note := range r.Notes {
		con.say("%s", note)
	}
	what := report.CountByStatus(r.Changes)
	switch {
	case dryRun:
		con.say("would have %s: %s", did, what)
		return printNameStatus(con.stdout, r.Changes, false)
	case r.ID == 0 && len(r.Changes) > 0:
		con.say("%s %s", did, what)
	case r.ID == 0 && r.Ended:
		con.say("%s had no changes, and has ended", r.Session)
	case r.ID == 0:
		con.say("nothing was %s", did)
	case r.Undid.Kind == session.KindUndo:
		con.say("undid undo %d; its changes are in the real files again", r.Undid.ID)
	case r.Undid.Kind == session.KindDiscard && r.Undid.Changes == 0:
		con.say("undid discard %d; %s is back, with its checkpoints", r.Undid.ID, r.Session)
	case r.Undid.ID != 0:
		con.say("undid %s %d; its changes are pending in %s again", r.Undid.Kind, r.Undid.ID, r.Session)
	case len(r.Changes) == 0 && len(r.Notes) > 0:
		con.say("%s (`wouldbe undo` reverses this)", did)
	case r.Ended && r.Changes == nil:
		con.say("%s %s (`wouldbe undo` brings it back)", did, r.Session)
	case r.Pending > 0:
		con.say("%s %s; %s pending in %s (`wouldbe undo` reverses this)", did, what, text.Count(r.Pending, "change"), r.Session)
	default:
		con.say("%s %s (`wouldbe undo` reverses this)", did, what)
	}
	return nil
}
