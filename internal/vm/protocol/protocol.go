// Package protocol is what the host and a guest say to each other. Both run the same build of this program, so
// there are no versions. The guest's root can send anything, so the host trusts none of it.
package protocol

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
)

// The first arguments that make this program one of the parts.
const (
	DriverFlag = "--vm-driver"
	RelayFlag  = "--vm-relay"
	InitFlag   = "--vm-init"
	LeaderFlag = "--vm-leader"
	// ProbeFlag follows InitFlag in a guest that only shows that it can boot.
	ProbeFlag = "--vm-probe"
)

// ProbeAnswer is what such a guest writes on its console.
const ProbeAnswer = "wouldbe: the guest has booted"

// RelaySocket is where relays reach the driver. It is in the sandbox's /dev, which is not shared with the guest.
const RelaySocket = "/dev/vm"

// Where things are in the initramfs. OwnDir is at the same path afterwards.
const (
	OwnDir = "/run/wouldbe-guest"
	// Program is this program. It is set-user-ID root, because it is also sudo.
	Program    = OwnDir + "/wouldbe"
	ModulesDir = "/modules"
)

// The guest's place in QEMU's user network.
const (
	GuestAddress   = "10.0.2.15"
	GatewayAddress = "10.0.2.2"
	DNSAddress     = "10.0.2.3"
)

// maxMessage is far above the largest arguments that exec accepts.
const maxMessage = 16 << 20

// An Op says what a stream between the driver and the guest's init is for.
type Op int

// The requests. Unless its comment says otherwise, each is from the driver.
const (
	// Boot has the guest build its filesystem from Setup.
	Boot Op = iota
	// Run joins the rest of the stream to a new leader.
	Run
	// Freeze stops every process, and drops what is cached of the live share. FreezeAndFlush also writes everything out.
	Freeze
	FreezeAndFlush
	// Thaw continues the processes, once Delay has passed since they were stopped.
	Thaw
	// DropCaches drops what is cached of every file that is not in use.
	DropCaches
	Terminate
	ShutDown
	// Sync gives the guest the host's Ports and time, and is answered with the guest's Ports.
	Sync
	// DialPort joins the rest of the stream to the loopback address in Ports. Either end sends it.
	DialPort
	// DialSocket joins it to the unix socket at Path. Only the guest sends it.
	DialSocket
)

// A Request starts each stream. Its Op says which fields matter.
type Request struct {
	Op    Op
	Setup *Setup
	Delay time.Duration
	Now   time.Time
	Ports []netip.AddrPort
	Path  string
}

// A Reply answers any Request that does not join the stream to something.
type Reply struct {
	Error string
	Ports []netip.AddrPort
}

// A Transport is how files are shared. Its value is the name of the guest's filesystem.
type Transport string

// The transports.
const (
	NineP    Transport = "9p"
	Virtiofs Transport = "virtiofs"
)

// The tags of the two shares, which both show the session's view.
const (
	// SystemTag is cached, and lies under the guest's disk.
	SystemTag = "system"
	// LiveTag is hardly cached, and takes writes.
	LiveTag = "live"
)

// Setup describes the guest.
type Setup struct {
	Hostname     string
	UID, GID     int
	Groups       []int
	System, Live Transport
	// Shared are the paths that show the live share, none of them inside another. All else is the system.
	Shared []string
	// StandIns lie over the system share, parents first.
	StandIns []StandIn
	// Sockets are the unix sockets of the sandbox that the guest can reach, at the same paths.
	Sockets []string
	// HasNetwork means that there is a network card.
	HasNetwork bool
	// DaemonEnv is for the daemons that the guest starts.
	DaemonEnv []string
}

// A StandIn takes the place of one of the host's system files.
type StandIn struct {
	Path string
	// Mode has the type too, as in stat(2).
	Mode     uint32
	UID, GID int
	// Data is the content of a file, or the target of a symlink.
	Data string
	// Opaque means that a directory hides what the host's has in it.
	Opaque bool
}

// Send writes one message.
func Send[T Request | Reply | Command | Input | Report](w io.Writer, message T) error {
	frame := bytes.NewBuffer(make([]byte, 4))
	if err := gob.NewEncoder(frame).Encode(message); err != nil {
		return err
	}
	binary.LittleEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-4))
	_, err := w.Write(frame.Bytes())
	return err
}

// Receive reads one message, and nothing beyond it.
func Receive[T Request | Reply | Command | Input | Report](r io.Reader) (message T, err error) {
	var size uint32
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return message, err
	} else if size > maxMessage {
		return message, errors.New("a message is too large")
	}
	// The buffer grows only as bytes arrive.
	frame, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(frame)).Decode(&message)
	}
	return message, err
}

// Open starts a stream with a request.
func Open(m *mux.Mux, request Request) (*mux.Stream, error) {
	s, err := m.Open()
	if err != nil {
		return nil, err
	}
	if err := Send(s, request); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Serve calls handle, in a new goroutine, for each request from the other end, and then closes its stream. It
// returns when the connection has ended.
func Serve(m *mux.Mux, handle func(Request, *mux.Stream)) {
	for s, err := m.Accept(); err == nil; s, err = m.Accept() {
		go func() {
			defer s.Close()
			if request, err := Receive[Request](s); err == nil {
				handle(request, s)
			}
		}()
	}
}
