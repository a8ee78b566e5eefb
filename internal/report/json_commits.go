package report

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/session"
)

// Commits is the object of diff --commits: that of status, and the log. patches has the patch of each commit, or is nil.
func Commits(workspace string, r *session.Review, digest string, log *session.GitLog, patches []string) Object {
	commits := convertAll(log.Commits, commitOf)
	for i := range patches {
		commits[i].Patch, commits[i].PatchExact = &patches[i], bytesUnlessUTF8(patches[i])
	}
	return struct {
		statusJSON
		Commits []commitJSON `json:"commits"`
		Folded  []foldedJSON `json:"folded"`
	}{
		statusJSON: statusOf(workspace, r, digest, r.Changes), Commits: commits,
		Folded: convertAll(log.Folded, func(f session.FoldedCommits) foldedJSON { return foldedJSON(f) }),
	}
}

type foldedJSON struct {
	Repository string `json:"repository"`
	Count      int    `json:"count"`
}

type commitJSON struct {
	Repository   string        `json:"repository"`
	ID           string        `json:"id"`
	Parents      []string      `json:"parents"`
	Refs         []string      `json:"refs"`
	On           string        `json:"on"`
	Author       signatureJSON `json:"author"`
	Committer    signatureJSON `json:"committer"`
	Message      string        `json:"message"`
	MessageExact []byte        `json:"message_base64,omitempty"`
	Incomplete   bool          `json:"incomplete"`
	Changes      []changeJSON  `json:"changes"`
	Patch        *string       `json:"patch,omitempty"`
	PatchExact   []byte        `json:"patch_base64,omitempty"`
}

func commitOf(c *session.GitCommit) commitJSON {
	return commitJSON{
		Repository: c.Repository, ID: c.ID, Parents: orEmpty(c.Parents), Refs: orEmpty(c.Refs), On: c.On,
		Author: signatureOf(c.Author), Committer: signatureOf(c.Committer),
		Message: c.Message, MessageExact: bytesUnlessUTF8(c.Message), Incomplete: c.Incomplete,
		Changes: convertAll(c.Changes, committedChangeOf),
	}
}

func committedChangeOf(c *session.Change) changeJSON {
	change := changeOf(c)
	before, after := c.Submodule()
	if before != "" {
		change.Before = &nodeJSON{Type: "submodule", Mode: "0000", Target: before}
	}
	if after != "" {
		change.After = &nodeJSON{Type: "submodule", Mode: "0000", Target: after}
	}
	return change
}

type signatureJSON struct {
	Name  string `json:"name"`
	Email string `json:"email"`
	// Time is text, because a time.Time with a zone that a commit has made up would fail to encode.
	Time string `json:"time,omitempty"`
}

func signatureOf(s session.Signature) signatureJSON {
	signature := signatureJSON{Name: s.Name, Email: s.Email}
	if !s.Time.IsZero() {
		signature.Time = s.Time.Format(time.RFC3339)
	}
	return signature
}
