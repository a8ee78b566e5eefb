// Package tcptable reads the kernel's table of TCP sockets.
package tcptable

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// A Socket is a TCP socket that waits for connections.
type Socket struct {
	Address netip.AddrPort
	// Inode identifies the socket, as in the links of /proc/PID/fd.
	Inode string
}

// Listening lists the listening sockets of the network that a process is in. The kernel walks the whole
// machine's table of connections for it, which can take some milliseconds.
func Listening(pid int) ([]Socket, error) {
	var sockets []Socket
	for _, name := range []string{"tcp", "tcp6"} {
		table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, name))
		withoutIPv6 := name == "tcp6" && errors.Is(err, fs.ErrNotExist)
		if err != nil && !withoutIPv6 {
			return nil, err
		}
		sockets = append(sockets, parseListening(string(table))...)
	}
	return sockets, nil
}

func parseListening(table string) (sockets []Socket) {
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
			sockets = append(sockets, Socket{netip.AddrPortFrom(addr.Unmap(), uint16(port)), columns[inodeColumn]})
		}
	}
	return sockets
}
