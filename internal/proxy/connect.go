package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
)

// ConnectFlag makes wouldbe a ProxyCommand for ssh, if it is the first argument. A host and a port follow.
const ConnectFlag = "--connect"

// ConnectIfAsked never returns in a process that was started with ConnectFlag.
func ConnectIfAsked() {
	if len(os.Args) != 4 || os.Args[1] != ConnectFlag {
		return
	}
	if err := tunnel(net.JoinHostPort(os.Args[2], os.Args[3]), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// tunnel joins two streams to a destination, through the session's proxy.
func tunnel(destination string, in io.Reader, out io.Writer) error {
	conn, err := net.Dial("tcp", Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", destination); err != nil {
		return err
	}
	from := bufio.NewReader(conn)
	answer, err := readHeader(from)
	if code, reason := answer.status(); err == nil && code != "200" {
		return fmt.Errorf("%s", reason)
	} else if err != nil {
		return err
	}
	go copyAndCloseWrite(conn, in)
	_, err = io.Copy(out, from)
	return err
}
