package report

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/session"
)

// Activity is the object of activity. Waiting holds the hosts whose requests wait for an answer.
func Activity(sessionName string, activity session.Activity, waiting []string) Object {
	return struct {
		versioned
		Session    string        `json:"session"`
		Proxied    bool          `json:"proxied"`
		Traced     bool          `json:"traced"`
		Incomplete bool          `json:"incomplete"`
		Hosts      []hostJSON    `json:"hosts"`
		Waiting    []string      `json:"waiting"`
		Programs   []pathJSON    `json:"programs"`
		Files      []pathJSON    `json:"files"`
		Calls      []callJSON    `json:"calls"`
		Stopped    []stoppedJSON `json:"stopped"`
	}{
		Session: sessionName, Proxied: activity.Proxied, Traced: activity.Traced, Incomplete: activity.Incomplete,
		Hosts: convertAll(activity.Hosts, hostOf), Waiting: orEmpty(waiting),
		Programs: convertAll(activity.Programs, pathOf), Files: convertAll(activity.Files, pathOf),
		Calls:   convertAll(activity.Calls, func(c session.ToolCall) callJSON { return callJSON(c) }),
		Stopped: convertAll(activity.Stopped, func(p session.StoppedProgram) stoppedJSON { return stoppedJSON(p) }),
	}
}

type callJSON struct {
	Time  time.Time `json:"time"`
	Tool  string    `json:"tool"`
	Input string    `json:"input"`
}

type stoppedJSON struct {
	Time    time.Time `json:"time"`
	Rule    string    `json:"rule"`
	Command string    `json:"command"`
	Ran     bool      `json:"ran"`
}

type hostJSON struct {
	Name    string `json:"host"`
	Reached int    `json:"reached"`
	Refused int    `json:"refused"`
}

func hostOf(h session.Host) hostJSON { return hostJSON(h) }

// Rules is the object of policy show and policy trust. The name is empty unless the rules are a session's.
func Rules(sessionName string, rules []session.Rule) Object {
	return struct {
		versioned
		Session string     `json:"session,omitempty"`
		Rules   []ruleJSON `json:"rules"`
	}{Session: sessionName, Rules: convertAll(rules, ruleOf)}
}

type ruleJSON struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Exact  []byte `json:"value_base64,omitempty"`
	Source string `json:"source"`
}

func ruleOf(r session.Rule) ruleJSON {
	return ruleJSON{Key: r.Key, Value: r.Value, Exact: bytesUnlessUTF8(r.Value), Source: r.Source}
}

// Config is the object of policy suggest, and of policy presets with a name.
func Config(toml string) Object {
	return struct {
		versioned
		Config string `json:"config"`
	}{Config: toml}
}

// Presets is the object of policy presets with no name.
func Presets(names []string) Object {
	return struct {
		versioned
		Presets []string `json:"presets"`
	}{Presets: names}
}
