package protocol

import "golang.org/x/sys/unix"

// A Command is the first message from a relay to its leader. The two have a mux of their own: its first stream
// carries this, and then Inputs one way and Reports the other. One stream for each Channel follows.
type Command struct {
	Argv, Env []string
	Dir       string
	Umask     int
	Channels  []Channel
}

// A Channel stands for one open file of the host's.
type Channel struct {
	// FDs are the command's descriptors for it.
	FDs []int
	// In and Out say whether bytes go to the command, and whether they come from it.
	In, Out bool
	// Terminal is nil unless the file is one.
	Terminal *Terminal
}

// A Terminal says how a pty starts.
type Terminal struct {
	Modes unix.Termios
	Size  unix.Winsize
	// Raw means that the host's terminal is in raw mode meanwhile. Otherwise that one echoes, edits lines and
	// sends signals, by the modes that the command gives the pty.
	Raw bool
}

// An Input is a signal for the command, or a new size for its terminal.
type Input struct {
	Signal unix.Signal
	Size   *unix.Winsize
}

// A State is a step in a command's life.
type State int

// The states.
const (
	Started State = iota
	Stopped
	Exited
	// ChangedModes is reported only for a Terminal that is not Raw.
	ChangedModes
)

// A Report says that a command has reached a state.
type Report struct {
	State State
	// Status is set for Exited, as is Failure if the command could not be executed.
	Status  int
	Failure string
	// Modes is set for ChangedModes.
	Modes unix.Termios
}
