//go:build !faults

// Package fault marks the moments at which tests crash the program. In a shipped binary it does
// nothing: the injection is compiled only with the tag "faults".
package fault

// Point marks a moment between two writes.
func Point(string) {}

// SkipSync reports whether a test wants the named sync left out, to show that it matters.
func SkipSync(string) bool { return false }

// Boot is added to the boot's ID, so that a test can pretend that the machine has restarted.
func Boot() string { return "" }
