package tui

import (
	"context"
	"slices"
	"time"
)

const requestPollInterval = 250 * time.Millisecond

// hostRequests follows the hosts that a running session asks to reach, and allows or denies them.
type hostRequests struct {
	app     *app
	network Network
	// running reports whether the session still runs and its review is still open.
	running func() bool
	// waiting has the hosts that wait for an answer, oldest first.
	waiting []string
	// answered counts the user's answers. A poll that began before an answer is out of date.
	answered int
	polling  bool
}

// watch starts to poll, unless polling has begun. Polling stops when the session does.
func (h *hostRequests) watch() {
	if !h.polling {
		h.poll()
	}
}

func (h *hostRequests) poll() {
	h.polling = h.running()
	if !h.polling {
		h.waiting = nil
		return
	}
	answered := h.answered
	h.app.spawn(func() callback {
		waiting, err := h.network.Asking(h.app.ctx)
		return func() {
			if err != nil {
				h.app.say(danger, err.Error())
			}
			if answered == h.answered {
				h.waiting = waiting
			}
			h.app.after(requestPollInterval, h.poll)
		}
	})
}

// commands answer the oldest request. A request can appear at any moment, so it opens no dialog and
// is not answered with y or n: a key that was meant for something else must not answer it.
func (h *hostRequests) commands() []command {
	if len(h.waiting) == 0 {
		return nil
	}
	host := h.waiting[0]
	return []command{
		bind("A", "allow the host that is asked for", func() { h.answer(host, true) }).inKeyBar("allow"),
		bind("D", "deny it", func() { h.answer(host, false) }).inKeyBar("deny"),
	}
}

func (h *hostRequests) answer(host string, allow bool) {
	h.app.start("Answering", func(ctx context.Context, _ Progress) error {
		return h.network.Answer(ctx, host, allow)
	}, func(err error) {
		if err != nil {
			h.app.fail(err)
			return
		}
		h.answered++
		h.waiting = slices.DeleteFunc(slices.Clone(h.waiting), func(other string) bool { return other == host })
		if allow {
			h.app.say(good, "Allowed "+host)
		} else {
			h.app.say(good, "Denied "+host)
		}
	})
}
