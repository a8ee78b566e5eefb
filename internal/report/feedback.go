package report

import "github.com/wouldbe-cli/wouldbe/session"

// Feedback is the object of feedback.
func Feedback(sessionName string, m session.Message) Object {
	return struct {
		versioned
		Session string         `json:"session"`
		Text    string         `json:"text"`
		Items   []feedbackJSON `json:"items"`
	}{Session: sessionName, Text: m.Text, Items: convertAll(m.Items, feedbackOf)}
}

type feedbackJSON struct {
	Kind session.FeedbackKind `json:"kind"`
	*pathJSON
	Line     int    `json:"line,omitempty"`
	Text     string `json:"text"`
	Quote    string `json:"quote"`
	Outdated bool   `json:"outdated"`
}

func feedbackOf(item session.FeedbackItem) feedbackJSON {
	object := feedbackJSON{Kind: item.Kind, Line: item.Line, Text: item.Text, Quote: item.Quote, Outdated: item.Outdated}
	if item.Path != "" {
		object.pathJSON = new(pathOf(item.Path))
	}
	return object
}
