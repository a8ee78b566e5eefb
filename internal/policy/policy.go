// Package policy decides what a session may reach, from flags, configuration files and presets.
package policy

import (
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/pnpm"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// Mode is how much of the network a session has. The zero Mode is Open.
type Mode string

// The modes, from the loosest to the strictest.
const (
	Open  Mode = ""
	Ask   Mode = "ask"
	Allow Mode = "allow"
	Off   Mode = "off"
)

func (m Mode) String() string {
	if m == Open {
		return "open"
	}
	return string(m)
}

// Proxied reports whether the proxy is the session's way out.
func (m Mode) Proxied() bool { return m == Ask || m == Allow }

// A Policy is plain data, stored with its session. Fields are named as the flags, and paths are
// absolute. The zero Policy is that of a plain command.
type Policy struct {
	Capture, Pass []string
	Hide, Reveal  []string
	// HideEnv and RevealEnv hold names of environment variables, which may have wildcards.
	HideEnv, RevealEnv []string
	HideSecrets        bool
	// HideHome leaves readable in the home directory only the workspace and what a rule names.
	HideHome bool

	Net                  Mode
	Allow, Deny, Publish []string

	// AllowRun, AskRun and DenyRun hold the words of rules for programs.
	AllowRun, AskRun, DenyRun []string
	// Tokens are by name.
	Tokens   []string
	HoldPush bool

	Trace        bool
	NoRenameTrap bool
	// Timeout limits each run and MaxDisk the session, in bytes. Zero is no limit.
	Timeout time.Duration
	MaxDisk int64

	// VM runs commands in a virtual machine, of VMMemory bytes and VMCPUs processors. Zero is the default.
	VM       bool
	VMMemory int64
	VMCPUs   int

	// Agent names the preset in force, if any.
	Agent string

	// Rules lists what set the fields above, the weakest first.
	Rules []Rule

	// Answers counts the calls of Answered, so that a running proxy can say which of them it has applied.
	Answers int

	// State is the files of every agent that the session has run.
	State agent.State
	// SetEnv holds the variables that the preset gives a value, as NAME=VALUE.
	SetEnv []string
	// Logins are the login files of all known agents. They are secrets to a session that does not share them.
	Logins []string
	// Withheld is what the latest run kept from its command.
	Withheld Withheld

	// StoreLayouts are the directories of pnpm's stores that runs have been given. They are caches.
	StoreLayouts []tree.Path
	// StoreStandIns took the place of those stores in the latest run, if that run had no overlay.
	StoreStandIns []pnpm.StandIn
}

// A Rule is one value of one key, as a flag or a file spells it.
type Rule struct {
	Key    Key
	Value  string
	Source string // a flag, a preset, or a file and line
}

// A Key is the name of a flag, and of the same setting in a file.
type Key string

// The keys of a policy.
const (
	KeyAgent        Key = "agent"
	KeyCapture      Key = "capture"
	KeyPass         Key = "pass"
	KeyHide         Key = "hide"
	KeyReveal       Key = "reveal"
	KeyHideEnv      Key = "hide-env"
	KeyRevealEnv    Key = "reveal-env"
	KeyHideSecrets  Key = "hide-secrets"
	KeyHideHome     Key = "hide-home"
	KeyNet          Key = "net"
	KeyAllow        Key = "allow"
	KeyDeny         Key = "deny"
	KeyPublish      Key = "publish"
	KeyAllowRun     Key = "allow-run"
	KeyAskRun       Key = "ask-run"
	KeyDenyRun      Key = "deny-run"
	KeyToken        Key = "token"
	KeyHoldPush     Key = "hold-push"
	KeyTrace        Key = "trace"
	KeyNoRenameTrap Key = "no-rename-trap"
	KeyTimeout      Key = "timeout"
	KeyMaxDisk      Key = "max-disk"
	KeyVM           Key = "vm"
	KeyVMMemory     Key = "vm-memory"
	KeyVMCPUs       Key = "vm-cpus"
)
