package guest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/vm/mux"
	"github.com/wouldbe-cli/wouldbe/internal/vm/protocol"
)

const (
	// dockerSocket is where clients look. Init listens there, and dockerd at dockerdSocket.
	dockerSocket  = "/run/docker.sock"
	dockerdSocket = protocol.OwnDir + "/dockerd.sock"
	dockerdConfig = protocol.OwnDir + "/dockerd.json"
	dockerdLog    = "/var/log/dockerd.log"
	// dockerdPatience is how long dockerd may take to start listening.
	dockerdPatience = 3 * time.Minute
)

// A docker starts dockerd when it is first needed, so that a run without containers does not wait for it.
type docker struct {
	guest *guest
	mu    sync.Mutex
	pid   int
}

// offerDocker does nothing if the user has passed the host's own socket through.
func (g *guest) offerDocker() error {
	if slices.Contains(g.Sockets, dockerSocket) {
		return nil
	}
	l, err := listenForAll(dockerSocket)
	if err != nil {
		return err
	}
	d := &docker{guest: g}
	go func() {
		for client, err := l.AcceptUnix(); err == nil; client, err = l.AcceptUnix() {
			go d.serve(client)
		}
	}()
	return nil
}

func (d *docker) serve(client *net.UnixConn) {
	defer client.Close()
	daemon, err := d.dial()
	if err == nil {
		mux.Splice(client, daemon)
		return
	}
	// Clients show the body of an error. The request is read first, or they would fail at sending it.
	for request := bufio.NewScanner(client); request.Scan() && request.Text() != ""; {
	}
	fmt.Fprintf(client, "HTTP/1.0 503 Service Unavailable\r\nContent-Type: text/plain\r\n\r\nwouldbe: %v\n", err)
}

func (d *docker) dial() (*net.UnixConn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pid == 0 || !isRunning(d.pid) {
		if err := d.start(); err != nil {
			return nil, err
		}
	}
	for deadline := time.Now().Add(dockerdPatience); isRunning(d.pid) && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: dockerdSocket}); err == nil {
			return conn, nil
		}
	}
	log, _ := os.ReadFile(dockerdLog)
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return nil, fmt.Errorf("dockerd did not start; %s ends with: %s", dockerdLog, lines[len(lines)-1])
}

func (d *docker) start() error {
	env := d.guest.DaemonEnv
	for _, pair := range env {
		if path, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			_ = os.Setenv("PATH", path) // This is for LookPath. It fails only for a malformed name.
		}
	}
	program, err := exec.LookPath("dockerd")
	if err != nil {
		return errors.New("dockerd is not installed; install Docker on the host, or here with sudo")
	}
	log, err := os.Create(dockerdLog)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := os.WriteFile(dockerdConfig, portableDockerConfig(), 0o644); err != nil {
		return err
	}
	argv := []string{program, "--host=unix://" + dockerdSocket, "--config-file=" + dockerdConfig, "--group=0"}
	d.pid, err = d.guest.processes.start(argv, env, []uintptr{0, log.Fd(), log.Fd()}, nil)
	return err
}

// portableDockerConfig returns the host's settings for registries. The others are about its own disks, networks and systemd.
func portableDockerConfig() []byte {
	settings := map[string]json.RawMessage{}
	if data, err := os.ReadFile("/etc/docker/daemon.json"); err == nil {
		_ = json.Unmarshal(data, &settings) // A file that dockerd could not read either has no settings.
	}
	maps.DeleteFunc(settings, func(key string, _ json.RawMessage) bool {
		return key != "registry-mirrors" && key != "insecure-registries"
	})
	config, _ := json.Marshal(settings) // What was read as JSON can be written as JSON.
	return config
}
