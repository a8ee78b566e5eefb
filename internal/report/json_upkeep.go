package report

import "github.com/wouldbe-cli/wouldbe/session"

// Diagnosis is the object of doctor.
func Diagnosis(d session.Diagnosis) Object {
	return struct {
		versioned
		Backend  string        `json:"backend"`
		Findings []findingJSON `json:"findings"`
	}{Backend: d.Backend, Findings: convertAll(d.Findings, findingOf)}
}

type findingJSON struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func findingOf(f session.Finding) findingJSON { return findingJSON(f) }

// GC is the object of gc.
func GC(c session.Collected) Object {
	return struct {
		versioned
		Entries  int `json:"entries"`
		Sessions int `json:"sessions"`
	}{Entries: c.Entries, Sessions: c.Sessions}
}

// Version is the object of version.
func Version(release, commit string) Object {
	return struct {
		versioned
		Release string `json:"release"`
		Commit  string `json:"commit"`
	}{Release: release, Commit: commit}
}
