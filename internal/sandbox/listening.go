package sandbox

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/program"
)

// A ListeningSocket is a TCP socket that waits for connections in a sandbox's network.
type ListeningSocket struct {
	Address netip.AddrPort
	// Inode identifies the socket, as in the links of /proc/PID/fd.
	Inode string
}

// Listening lists the listening sockets of the sandbox's network, including those that this process holds there.
// The kernel walks the whole machine's table of connections for it, which can take some milliseconds.
func (s *Sandbox) Listening() ([]ListeningSocket, error) {
	var sockets []ListeningSocket
	for _, name := range []string{"tcp", "tcp6"} {
		table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", s.process.pid, name))
		withoutIPv6 := name == "tcp6" && errors.Is(err, fs.ErrNotExist)
		if err != nil && !withoutIPv6 {
			return nil, err
		}
		sockets = append(sockets, parseListening(string(table))...)
	}
	return sockets, nil
}

// OwnerOf names the program in the sandbox that has the other end of a connection on its loopback, or returns "".
func (s *Sandbox) OwnerOf(client net.Conn) string {
	const addressColumn, peerColumn, inodeColumn = 1, 2, 9
	from, fromOK := client.RemoteAddr().(*net.TCPAddr)
	to, toOK := client.LocalAddr().(*net.TCPAddr)
	if !fromOK || !toOK {
		return ""
	}
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", s.process.pid, name)) // Without it there is no name.
		for line := range strings.Lines(string(table)) {
			columns := strings.Fields(line)
			hasPort := func(column, port int) bool { return strings.HasSuffix(columns[column], fmt.Sprintf(":%04X", port)) }
			if len(columns) > inodeColumn && hasPort(addressColumn, from.Port) && hasPort(peerColumn, to.Port) {
				return programWithSocket(columns[inodeColumn])
			}
		}
	}
	return ""
}

func programWithSocket(inode string) string {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // The pattern is valid.
	for _, fd := range descriptors {
		if link, _ := os.Readlink(fd); link == "socket:["+inode+"]" {
			process := filepath.Dir(filepath.Dir(fd))
			executable, _ := os.Readlink(process + "/exe")
			commandLine, _ := os.ReadFile(process + "/cmdline")
			argv := strings.Split(strings.TrimRight(string(commandLine), "\x00"), "\x00")
			return program.Call{Path: process + "/root" + executable, Dir: process + "/cwd", Argv: argv}.Name()
		}
	}
	return ""
}

func parseListening(table string) (sockets []ListeningSocket) {
	const addressColumn, stateColumn, inodeColumn, listen = 1, 3, 9, "0A"
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) <= inodeColumn || columns[stateColumn] != listen {
			continue
		}
		ipHex, portHex, _ := strings.Cut(columns[addressColumn], ":")
		// The address is printed as 32-bit words in the machine's byte order.
		ip, _ := hex.DecodeString(ipHex)
		for i := 0; i+4 <= len(ip); i += 4 {
			binary.NativeEndian.PutUint32(ip[i:], binary.BigEndian.Uint32(ip[i:]))
		}
		addr, ok := netip.AddrFromSlice(ip)
		if port, err := strconv.ParseUint(portHex, 16, 16); ok && err == nil {
			sockets = append(sockets, ListeningSocket{netip.AddrPortFrom(addr.Unmap(), uint16(port)), columns[inodeColumn]})
		}
	}
	return sockets
}
