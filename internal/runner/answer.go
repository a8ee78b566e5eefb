package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/clock"
	"github.com/wouldbe-cli/wouldbe/internal/head"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/oplog"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/store"
)

// proxyStatus is what a running proxy tells other processes.
type proxyStatus struct {
	// Answers is the Policy.Answers of the rules that the proxy has taken up.
	Answers int
	Asking  []string
	// HasDesk means that those hosts are among the run's questions too. An earlier release's run has no others.
	HasDesk bool
}

func proxyFormat() store.Format[proxyStatus] {
	return store.Format[proxyStatus]{Name: "proxy", Version: 1}
}

func readProxyStatus(h *head.Handle) (status proxyStatus, running bool, err error) {
	if !h.IsRunning() {
		return status, false, nil
	}
	if status, err = proxyFormat().Read(string(h.Dir.ProxyFile())); errors.Is(err, fs.ErrNotExist) {
		return status, false, nil
	}
	return status, true, err
}

// Asking returns the destinations whose requests wait for an answer, oldest first.
func Asking(h *head.Handle) ([]string, error) {
	status, _, err := readProxyStatus(h)
	return status.Asking, err
}

// Answer allows or denies hosts, as key says, and waits until a running proxy has taken that up.
func Answer(ctx context.Context, h *head.Handle, key policy.Key, hosts []string) error {
	answers, err := storeAnswer(ctx, h, key, hosts)
	for began := time.Now(); err == nil; {
		status, running, err := readProxyStatus(h)
		if err != nil || !running || status.Answers >= answers {
			return err
		}
		if time.Since(began) > 5*time.Second || !clock.Sleep(ctx, 5*time.Millisecond) {
			// Its proxy is stopped with it, and takes up the rule as soon as it is continued.
			h.Workspace.Notify("the rule is stored, but %s has not taken it up yet; is its run suspended?", h.Name)
			return nil
		}
	}
	return err
}

func storeAnswer(ctx context.Context, handle *head.Handle, key policy.Key, hosts []string) (answers int, err error) {
	h, err := oplog.LockAndRecover(ctx, handle)
	if err != nil {
		return 0, err
	}
	defer h.Unlock()
	var rules []policy.Rule
	for _, host := range hosts {
		rules = append(rules, policy.Rule{Key: key, Value: host, Source: "wouldbe " + string(key)})
	}
	next, err := h.Meta().Policy.Answered(rules...)
	switch {
	case err != nil:
		return 0, err
	case next.Net.Proxied():
		h.SetPolicy(next)
		return next.Answers, h.SaveMetaDurably()
	case (next.Net == policy.Open) == (key == policy.KeyAllow):
		h.Workspace.Notify("the network of %s is %s, so there is nothing to %s", h.Name, next.Net, key)
		return 0, nil
	}
	return 0, hint.New(fmt.Sprintf("the network of %s is %s, so it has no proxy to %s a host", h.Name, next.Net, key),
		fmt.Sprintf("give its next run --%s HOST, or --net ask", key))
}
