package terminal

import (
	"bytes"
	"crypto/subtle"
	"encoding/gob"
	"io"
	"net"
	"slices"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/screen"
)

const (
	// greetingTime and noticeTime are how long a banner stays if no key is pressed.
	greetingTime, noticeTime = 3 * time.Second, 8 * time.Second
	// framePause is the least time between two paintings of a viewer's whole screen.
	framePause = 25 * time.Millisecond
	// lastOutputTime is how long a viewer has to take the output once the program has ended.
	lastOutputTime = 5 * time.Second
)

// A viewer is an attached user. Terminal.mu guards its view and its timer.
type viewer struct {
	conn net.Conn
	view *screen.View
	// wake says that the view may have changed. It is closed when the viewer has gone.
	wake        chan struct{}
	bannerTimer *time.Timer
}

func (v *viewer) wakeUp() {
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

func (t *Terminal) wakeViewers() {
	for _, v := range t.viewers {
		v.wakeUp()
	}
}

// serve takes one user's keys and sizes until the connection closes.
func (t *Terminal) serve(conn net.Conn) {
	defer conn.Close()
	secret := make([]byte, len(t.opts.Address.Secret))
	if _, err := io.ReadFull(conn, secret); err != nil || subtle.ConstantTimeCompare(secret, []byte(t.opts.Address.Secret)) != 1 {
		return
	}
	requests := gob.NewDecoder(conn)
	var first request
	if requests.Decode(&first) != nil || first.Size == nil {
		return
	}
	v := t.addViewer(conn, *first.Size)
	if v == nil {
		return
	}
	defer t.removeViewer(v)
	for {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		t.noteActivity(v, r)
		if len(r.Keys) > 0 {
			t.input <- r.Keys
		}
	}
}

// addViewer returns nil if the program has ended.
func (t *Terminal) addViewer(conn net.Conn, size screen.Size) *viewer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return nil
	}
	v := &viewer{conn: conn, view: t.screen.NewView(size), wake: make(chan struct{}, 1)}
	t.viewers = append(t.viewers, v)
	t.fitLastViewer()
	greeting := t.opts.Name + ": " + DetachKey + " detaches"
	if len(t.notices) == 0 {
		t.showBanner(v, greeting, greetingTime)
	} else {
		t.showBanner(v, greeting+"\n"+t.notices[len(t.notices)-1], noticeTime)
	}
	t.senders.Go(func() { t.send(v) })
	return v
}

func (t *Terminal) removeViewer(v *viewer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.viewers = slices.DeleteFunc(t.viewers, func(other *viewer) bool { return other == v })
	v.view.Close()
	close(v.wake)
	t.fitLastViewer()
}

// noteActivity gives the screen the size of a viewer who has typed or resized.
func (t *Terminal) noteActivity(v *viewer, r request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case r.Size != nil:
		v.view.Resize(*r.Size)
	case isReport(r.Keys):
		return
	default:
		v.view.SetBanner("")
	}
	t.viewers = append(slices.DeleteFunc(t.viewers, func(other *viewer) bool { return other == v }), v)
	t.fitLastViewer()
}

// isReport reports whether input is about the focus or the mouse, which a terminal sends without a key being pressed.
func isReport(input []byte) bool {
	return slices.ContainsFunc([]string{"\x1b[I", "\x1b[O", "\x1b[<", "\x1b[M", "\x1b[?"}, func(prefix string) bool {
		return bytes.HasPrefix(input, []byte(prefix))
	})
}

func (t *Terminal) fitLastViewer() {
	if len(t.viewers) == 0 {
		return
	}
	before := t.screen.Size()
	if t.screen.Resize(t.viewers[len(t.viewers)-1].view.Size()); t.screen.Size() != before {
		_ = t.tellSize() // This fails only once the program has gone.
	}
	t.wakeViewers()
}

func (t *Terminal) showBanner(v *viewer, banner string, duration time.Duration) {
	if t.ended {
		return
	}
	if v.bannerTimer != nil {
		v.bannerTimer.Stop()
	}
	v.view.SetBanner(banner)
	v.wakeUp()
	v.bannerTimer = time.AfterFunc(duration, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		v.view.SetBanner("")
		t.wakeViewers()
	})
}

// send writes to one viewer. It holds no lock while it waits for the viewer, so the program never does.
func (t *Terminal) send(v *viewer) {
	defer v.conn.Close()
	replies := gob.NewEncoder(v.conn)
	for range v.wake {
		t.mu.Lock()
		update, notices, ended := v.view.Update(), t.notices, t.ended
		t.notices = nil
		t.mu.Unlock()
		if update.Output != "" || len(notices) > 0 {
			if replies.Encode(reply{Output: update.Output, Leave: update.Leave, Notices: notices}) != nil {
				return
			}
		}
		if ended {
			return
		} else if update.Painted {
			time.Sleep(framePause)
		}
	}
}
