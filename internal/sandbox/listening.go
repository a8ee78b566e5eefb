package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/wouldbe-cli/wouldbe/internal/program"
	"github.com/wouldbe-cli/wouldbe/internal/tcptable"
)

// A ListeningSocket is a TCP socket that waits for connections in a sandbox's network.
type ListeningSocket = tcptable.Socket

// Listening lists the listening sockets of the sandbox's network, including those that this process holds there.
func (s *Sandbox) Listening() ([]ListeningSocket, error) { return tcptable.Listening(s.process.pid) }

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
