package sshd

import (
	"io"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"
)

// forwardTCP connects a channel to an address, as the session reaches it.
func forwardTCP(offered ssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	err := ssh.Unmarshal(offered.ExtraData(), &to)
	forward(offered, "tcp", net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))), err)
}

func forwardUnix(offered ssh.NewChannel) {
	var to struct {
		Path string
		Rest []byte `ssh:"rest"`
	}
	err := ssh.Unmarshal(offered.ExtraData(), &to)
	forward(offered, "unix", to.Path, err)
}

// forward rejects the channel if err, from reading its request, is set. A failure to copy means that one end has
// gone, which closing tells the other.
func forward(offered ssh.NewChannel, network, address string, err error) {
	var conn net.Conn
	if err == nil {
		conn, err = net.Dial(network, address)
	}
	if err != nil {
		_ = offered.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer conn.Close()
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(conn, channel)
		_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	}()
	go func() {
		ssh.DiscardRequests(requests) // It returns once the client has closed the channel.
		<-sent
		conn.Close()
	}()
	_, _ = io.Copy(channel, conn)
	_ = channel.CloseWrite()
	<-sent
}
