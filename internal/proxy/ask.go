package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// Asking returns the destinations whose requests wait for an answer, oldest first.
func (p *Proxy) Asking() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.questions()
}

func (p *Proxy) questions() []string {
	var names []string
	for _, t := range p.waiting {
		if name := t.String(); judge(p.rules, t) == undecided && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// A refusal says why a destination is out of reach, and what to allow to change that.
type refusal struct {
	target       target
	why, missing string
}

func (r refusal) Error() string { return fmt.Sprintf("refused %s: %s", r.target, r.why) }

// A grant is the user's yes to one connection, as a rule. It is empty if the rules alone allow the connection.
type grant []Rule

func grantFor(t target) grant {
	pattern := Pattern{name: t.name, port: t.port}
	if t.addr.IsValid() {
		pattern.network = netip.PrefixFrom(t.addr, t.addr.BitLen())
	}
	return grant{{pattern, true}}
}

// below returns rules with the grant as the weakest of them, so that a later deny still cuts the connection.
func (g grant) below(rules []Rule) []Rule { return slices.Concat(g, rules) }

// decide returns a refusal unless t is allowed. With Options.Ask it first waits for an answer, or for a rule that
// covers t.
func (p *Proxy) decide(t target, client net.Conn) (rules []Rule, once grant, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	why := "it is not an allowed host"
	unanswered := p.opts.Ask != nil && judge(p.rules, t) == undecided
	if unanswered && p.hasRoomToAsk(t) {
		switch yes, err := p.wait(t, client); {
		case yes:
			once = grantFor(t)
		case errors.Is(err, context.DeadlineExceeded):
			why = "nobody answered within " + p.opts.Patience.String()
		case err != nil:
			why = err.Error()
		default:
			why = "the user said no"
		}
	}
	switch rules = once.below(p.rules); judge(rules, t) {
	case allowed:
		return rules, once, nil
	case denied:
		why = "it is denied"
	}
	return nil, nil, refusal{t, why, t.String()}
}

// hasRoomToAsk reports whether t is being asked about already, or can be within maxQuestions. The caller must hold mu.
func (p *Proxy) hasRoomToAsk(t target) bool {
	return slices.Contains(p.waiting, t) || len(p.questions()) < maxQuestions
}

// wait asks about t, and withdraws the question when a rule covers t or Patience has run out. The caller must
// hold mu, which wait releases while it waits.
func (p *Proxy) wait(t target, client net.Conn) (yes bool, err error) {
	ctx, withdraw := context.WithTimeout(p.ctx, p.opts.Patience)
	defer withdraw()
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		defer withdraw()
		yes, err = p.opts.Ask(ctx, t.String(), client)
	}()
	p.waiting = append(p.waiting, t)
	for judge(p.rules, t) == undecided && ctx.Err() == nil {
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	i := slices.Index(p.waiting, t)
	p.waiting = slices.Delete(p.waiting, i, i+1)
	withdraw()
	p.mu.Unlock()
	<-asked
	p.mu.Lock()
	return yes, err
}
