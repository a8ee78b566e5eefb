// Package wire is the protocol between the host and a sandbox's supervisor.
package wire

// A newer binary may join an older one's sandbox, so a Message may grow only at its end, which is in Config.
// Any other change needs a new version, and a sandbox of another version cannot be joined.
const version = 2

// Op says what a Message asks or tells.
type Op int

// Requests. Each of the first group is answered by Done.
const (
	// Setup carries Config and Plan. Its files are, in order: the control socket, those of Config.VM,
	// Plan's detached mounts, the locks, and the socket of package acl. The answer's files are Config's listeners,
	// then the inside socket.
	Setup Op = iota + 1
	// Run carries Command and its files, and in Plan the links and directories that it needs in /run.
	// The answer's file is the terminal that it asked for.
	Run
	// Probe tries mounting, and an overlay in the directory Text if that is set.
	Probe
	Refresh
	Pause
	Resume
	// Root is answered with a descriptor of "/".
	Root
	// Socket is answered with a TCP socket of address family Number.
	Socket

	// Signal passes signal Number on to the connection's command.
	Signal
	// Confirm asks the supervisor to send StillStopped if the command that it reported as Stopped has not continued.
	Confirm
	// Terminate ends a joined command or, from the host that started the sandbox, every process.
	Terminate
	// End ends every process, on any connection. It is answered by Done.
	End
	// SetProgramRules replaces the rules by Config.ProgramRules. It is answered by Done.
	SetProgramRules
	// Verdict answers the Judge with the same Number. Text is why the program must not run, or "".
	Verdict
	// Clone, in place of Setup, is answered by Done with a detached mount of each Source in Plan.
	Clone
	// AddBinds puts its files, which came from a Clone, on the paths in Plan. It is answered by Done.
	AddBinds
)

// Messages from the supervisor.
const (
	// Done answers a request. Text is the error, if any, and Number its Failure.
	Done Op = iota + 100
	// Warning carries one line in Text.
	Warning
	// Read and Exec report the path Text; Exec has Command.Argv too.
	Read
	Exec
	// Stopped and StillStopped report that signal Number stopped the command.
	Stopped
	StillStopped
	// Exited carries the command's status in Number.
	Exited
	// Idle reports that no process is left, and that the supervisor is about to exit.
	Idle
	// Judge says that the rule in Text has stopped Command.Argv. Withdrawn, with the same Number, says that the
	// caller has gone.
	Judge
	Withdrawn
	// GuestFailed comes before Exited if the command ended because its virtual machine did. Text says why, and
	// after a newline what to do.
	GuestFailed
)

// Requests from the supervisor to the driver of a virtual machine. Each is answered by Done.
const (
	// FreezeGuest stops the guest's processes and makes it let go of the shared files. Number is a FreezeReason.
	FreezeGuest Op = iota + 200
	// ThawGuest continues them. Number is 1 if the host may have written to the shared files meanwhile.
	ThawGuest
	// TerminateGuest sends SIGTERM to the guest's processes, and SIGKILL a little later.
	TerminateGuest
	// ShutDownGuest ends the guest's processes, writes out its disk and ends the virtual machine.
	ShutDownGuest
	// CheckGuest is answered with the Text for GuestFailed, if the virtual machine has failed.
	CheckGuest
)

// A FreezeReason says why a guest is frozen.
type FreezeReason int

const (
	// ForPause also needs all that the guest has written to reach the host.
	ForPause FreezeReason = iota
	// ForRefresh needs only that the file server holds no files.
	ForRefresh
)

// Failure classifies an error that the host can recover from.
type Failure int

// The classes of error.
const (
	Other Failure = iota
	NoNamespaces
	NoOverlay
	NoDir
	Ended
	// NotExecuted comes without a Text, in the answer to Run. Exited follows at once.
	NotExecuted
)

// An Error is a classified error.
type Error struct {
	Failure Failure
	Text    string
}

func (e *Error) Error() string { return e.Text }

// A Message is one request, answer or report. Its Op says which fields matter.
type Message struct {
	Op      Op
	Number  int
	Text    string
	Command Command
	// Reserved takes up the ten bytes where the first release expects an empty Config.
	Reserved [10]int
	Plan     []Mount
	Config   Config
}

// Err returns the error that a Done carries.
func (m Message) Err() error {
	if m.Text == "" {
		return nil
	}
	return &Error{Failure(m.Number), m.Text}
}

// UnknownRequest begins the answer to a request that was added after the supervisor's release.
const UnknownRequest = "unknown request"

// Config is the policy of a sandbox.
type Config struct {
	PrivateNet bool
	Listen     []Address
	RenameTrap bool
	// PassedFiles are the regular files that are mounted writable.
	PassedFiles []string
	Trace       bool
	// JudgesPrograms traps every exec, for ProgramRules and for the rules that come later.
	JudgesPrograms bool
	ProgramRules   []string
	// InsideSocket is the path of the inside socket, on which commands reach the host, or "" for none.
	InsideSocket string
	// Control says whether a control socket comes with the message.
	Control bool
	// Confined replaces namespaces by Landlock, which allows only Readable, Writable and Growable.
	Confined                     bool
	Readable, Writable, Growable []string
	VM                           VM
}

// VM says that commands run in a virtual machine, unless it is zero. The supervisor starts its own program once
// as the machine's driver, and for each command as a relay to the guest.
type VM struct {
	// DriverFlag and RelayFlag are the first argument of each. A relay's others are the command's directory and arguments.
	DriverFlag, RelayFlag string
	// Files counts the descriptors that the driver gets, from DriverFirstFile on.
	Files int
}

// What the driver of a virtual machine finds in the sandbox.
const (
	// DriverFD is its connection to the supervisor. It sends any Warning there, and Done once relays can connect.
	DriverFD        = 3
	DriverFirstFile = 4
	// SharedView shows the view again, with nothing in /proc, /sys and /dev. A guest that could reach those could
	// write to the memory of the host's processes.
	SharedView = "/dev/view"
	// LostGuestStatus is the exit status of a relay that has lost its command: that of a killed process.
	LostGuestStatus = 137
)

// An Address is a TCP address.
type Address struct {
	// IP is 4 or 16 bytes.
	IP   string
	Port int
}

// Job says how a command relates to the terminal.
type Job int

const (
	// SharedGroup leaves the command in the caller's process group, as one part of a pipeline or script.
	SharedGroup Job = iota
	// Foreground gives the command a process group of its own, and the terminal on its standard input.
	Foreground
	// OwnSession detaches the command from the supervisor's terminal.
	OwnSession
	// OwnTerminal is OwnSession with a new terminal in place of each standard stream that is one.
	OwnTerminal
	// OwnGroup gives the command a process group of its own, and nothing else.
	OwnGroup
)

// A Command is a program to run.
type Command struct {
	Argv, Env []string
	Dir       string
	// FDs are the numbers that the message's files get in the command.
	FDs []int
	Job Job
}

// Kind says what a Mount puts at its path.
type Kind int

// The kinds of mount.
const (
	// Overlay stacks Upper, Sealed, Copies and Source.
	Overlay Kind = iota
	// Bind shows Source, writable.
	Bind
	// ReadOnly shows Source, read-only.
	ReadOnly
	// Device shows the device, or directory of devices, at Source.
	Device
	// Tmpfs is empty, private and writable, with Mode.
	Tmpfs
	Proc
	Devpts
	// Dir is made in a Tmpfs, as are Symlink, which leads to Source, and File, which holds Data.
	Dir
	Symlink
	File
	// Replace covers a file with a read-only one that has Data and Mode.
	Replace
	// Hide covers whatever is there with something empty, apart from Reveal.
	Hide
)

// A Mount is one step in building the command's view of the filesystem.
type Mount struct {
	Kind   Kind
	Path   string
	Source string
	Mode   int
	Data   string
	Reveal []string
	// Create means that Path is in a Tmpfs and must be made first.
	Create bool
	// Required means that the command must not start without this Overlay.
	Required bool

	Upper, Work string
	Sealed      []string
	// Copies make a layer in memory from entries of the directory CopyFrom, parents first.
	Copies   []Copy
	CopyFrom string
	// Detached means that one of the message's files is Source without the mounts inside it.
	Detached bool
}

// A Copy is one entry of a layer in memory.
type Copy struct {
	Name string
	// Stub leaves a file empty, because something will be mounted on it.
	Stub bool
}
