package supervisor

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox/rootfs"
	"github.com/wouldbe-cli/wouldbe/internal/sandbox/wire"
)

// A peer is one connection from the host, and the command that it runs, if any.
type peer struct {
	conn   *wire.Conn
	pauses int

	// These are guarded by supervisor.mu. pid is 0 when no command is running.
	pid int
	job wire.Job
}

func (s *supervisor) accept(listener int) {
	<-s.started
	for {
		fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ECONNABORTED) {
			continue
		}
		var conn *wire.Conn
		if err == nil {
			conn, err = wire.NewConn(fd)
		}
		if err != nil {
			s.warn("the session can no longer be joined: " + err.Error())
			unix.Close(listener)
			return
		}
		go s.serve(&peer{conn: conn})
	}
}

// serve answers p until its connection closes. Then it undoes p's pauses and ends p's joined command.
func (s *supervisor) serve(p *peer) {
	for {
		m, fds, err := p.conn.Receive()
		if err == nil {
			err = s.handle(p, m, fds)
		}
		if err != nil {
			break
		}
	}
	p.conn.Close()
	for ; p.pauses > 0; p.pauses-- {
		s.pauser.resume()
	}
	if p.conn != s.host {
		s.hangUp(p)
	}
}

func (s *supervisor) hangUp(p *peer) {
	s.signal(p, unix.SIGHUP)
	time.Sleep(terminateGrace)
	s.signal(p, unix.SIGKILL)
}

// handle carries out one request. It returns an error only if the connection can no longer be used.
func (s *supervisor) handle(p *peer, m wire.Message, fds []int) error {
	defer wire.CloseAll(fds)
	switch m.Op {
	case wire.Run:
		if err := s.runDir.Add(m.Plan); err != nil {
			tell(p.conn, wire.Message{Op: wire.Warning, Text: "part of PATH is missing in the session: " + err.Error()})
		}
		return s.start(p, &m.Command, fds)
	case wire.Signal:
		go s.forward(p, unix.Signal(m.Number))
	case wire.Confirm:
		if s.isStopped(p) {
			return p.conn.Send(wire.Message{Op: wire.StillStopped, Number: m.Number})
		}
	case wire.Terminate:
		if p.conn == s.host {
			go s.terminate()
		} else {
			go s.hangUp(p)
		}
	case wire.End:
		err := p.conn.Answer(nil) // The supervisor may be gone a moment later.
		go s.terminate()
		return err
	case wire.SetProgramRules:
		if !s.config.JudgesPrograms {
			return p.conn.Answer(errors.New("it started with no rule for a program"))
		}
		return p.conn.Answer(s.programs.setRules(m.Config.ProgramRules))
	case wire.Verdict:
		s.programs.decide(m.Number, m.Text)
	case wire.AddBinds:
		return p.conn.Answer(rootfs.AddBinds(m.Plan, fds))
	case wire.Refresh:
		return p.conn.Answer(s.pauser.refresh(s.view.Refresh))
	case wire.Pause:
		err := s.pauser.pause()
		if err == nil {
			p.pauses++
		}
		// The rename trap may still be rebuilding a directory for a caller that is now stopped. Wait for it.
		s.moving.Lock()
		defer s.moving.Unlock()
		return p.conn.Answer(err)
	case wire.Resume:
		if p.pauses == 0 {
			return p.conn.Answer(errors.New("the session is not paused"))
		}
		p.pauses--
		s.pauser.resume()
		return p.conn.Answer(nil)
	case wire.Root:
		fd, err := unix.Open("/", unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		return answerFile(p, fd, os.NewSyscallError("open", err))
	case wire.Socket:
		fd, err := unix.Socket(m.Number, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		return answerFile(p, fd, os.NewSyscallError("socket", err))
	default:
		return p.conn.Answer(fmt.Errorf("%s %d", wire.UnknownRequest, m.Op))
	}
	return nil
}

func answerFile(p *peer, fd int, err error) error {
	if err != nil {
		return p.conn.Answer(err)
	}
	defer unix.Close(fd)
	return p.conn.Answer(nil, fd)
}
