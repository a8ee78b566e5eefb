package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/wouldbe-cli/wouldbe/internal/agent"
	"github.com/wouldbe-cli/wouldbe/internal/hint"
	"github.com/wouldbe-cli/wouldbe/internal/policy"
	"github.com/wouldbe-cli/wouldbe/internal/proxy"
	"github.com/wouldbe-cli/wouldbe/internal/question"
	"github.com/wouldbe-cli/wouldbe/internal/secret"
	"github.com/wouldbe-cli/wouldbe/internal/token"
)

// requestPatience is how long a request waits for the user's answer. Most clients give up sooner.
const requestPatience = 10 * time.Minute

// A tokenProxy gives a run its tokens.
type tokenProxy struct {
	swapper *token.Swapper
	// open is set while the network is open. Otherwise the network's own proxy hands the tokens' hosts over.
	open *proxy.Proxy
}

// newTokenProxy returns nil for a run without tokens. It adds the stand-ins, and what hides the tokens, to x.
func newTokenProxy(ctx context.Context, g *guard, x *hiding, chain proxy.Chain) (*tokenProxy, error) {
	if len(g.policy.Tokens) == 0 {
		return nil, nil
	} else if g.policy.Net == policy.Off {
		return nil, hint.New("a token is of no use while the network is off", "use --net allow, which leaves only its hosts open")
	}
	tokens, err := readTokens(ctx, x)
	if err != nil {
		return nil, err
	}
	for _, t := range tokens {
		x.standInFor(t)
	}
	opts := token.Options{Dial: chain.Dial, Warn: x.h.Workspace.Warn, Ask: g.askAboutRequest}
	if g.policy.Net.Proxied() {
		opts.Dial = func(_ context.Context, host string) (net.Conn, error) { return g.network.proxy.Connect(host, nil) }
	}
	t := &tokenProxy{}
	if t.swapper, err = token.NewSwapper(tokens, opts); err != nil {
		return nil, err
	}
	bundle, err := provide(x.h, x.spec, "authorities.pem", t.swapper.Bundle(x.getGiven))
	for _, name := range token.TrustVariables() {
		x.set(name, bundle)
	}
	if usesNpmrc := x.npmrcLines != ""; usesNpmrc {
		x.set("npm_config_cafile", bundle) // Where npm's settings name such a file, it reads none of the others.
	}
	if err != nil || g.policy.Net.Proxied() {
		return t, err
	}
	return t, t.listenOnMachine(x, chain)
}

func (x *hiding) getGiven(name string) string { return getEnv(x.given, name) }

func readTokens(ctx context.Context, x *hiding) (tokens []token.Token, err error) {
	home := string(x.h.Workspace.Home)
	definitions, err := x.h.Meta().Policy.TokenDefinitions(home)
	if err != nil {
		return nil, err
	}
	for _, d := range definitions {
		more := make([]token.Token, 1)
		if d.Name == token.Npm && len(d.Hosts) == 0 {
			var npmrc string
			if paths := (agent.Places{Home: home, Workspace: home}).Paths(agent.UserNpmrc()...); len(paths) > 0 {
				npmrc, _ = agent.ReadSmall(paths[0]) // Without the file there is no login, which is reported.
			}
			more, x.npmrcLines, err = token.FromNpmrc(d, npmrc, x.getGiven)
		} else {
			more[0], err = d.Read(ctx, x.getGiven, home)
		}
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, more...)
	}
	return tokens, nil
}

// standInFor hides every copy of a token that is known, and gives the command the stand-in.
func (x *hiding) standInFor(t token.Token) {
	x.withheld.Unset = append(x.withheld.Unset, t.FromEnv...)
	for _, pair := range x.given {
		if name, value, _ := strings.Cut(pair, "="); strings.Contains(value, t.Value()) {
			x.withheld.Unset = append(x.withheld.Unset, name)
		}
	}
	if t.FromFile != "" {
		x.tokenFiles = append(x.tokenFiles, agent.Resolve(t.FromFile))
	}
	var salt [16]byte
	_, _ = rand.Read(salt[:]) // It never fails.
	x.withheld.Prints = append(x.withheld.Prints, secret.NewPrint("the token "+t.Name, t.Value(), salt))
	for _, name := range t.Env {
		x.set(name, t.StandIn)
	}
	if t.Name == token.Npm {
		// A project's own .npmrc often names the same variable.
		for _, name := range t.FromEnv {
			x.set(name, t.StandIn)
		}
	}
	if t.Name == token.GitHub {
		for _, host := range t.Hosts {
			// The empty value drops the user's own helpers, whose stores are hidden.
			key := "credential.https://" + strings.TrimSuffix(host, ":443") + ".helper"
			x.configureGit(key, "")
			x.configureGit(key, `!f() { test "$1" != get || printf 'username=x-access-token\npassword=%s\n' `+t.StandIn+`; }; f`)
		}
	}
}

func (g *guard) askAboutRequest(ctx context.Context, name, request string, client net.Conn) (bool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestPatience, fmt.Errorf("nobody answered within %v", requestPatience))
	defer cancel()
	return g.desk.Ask(ctx, question.Question{Kind: question.Request, Subject: request + " with the token " + name, Asker: g.askerOf(client)})
}

// listenOnMachine sends an open network's HTTPS through a proxy, which leaves all but the tokens' hosts alone.
func (t *tokenProxy) listenOnMachine(x *hiding, chain proxy.Chain) error {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	password := rand.Text()
	t.open = proxy.New(proxy.Options{Session: x.h.Name, Password: password, Chain: chain, TakeOver: t.swapper.TakeOver}, nil)
	t.open.Serve(l)
	// The chain honours the user's own exemptions, so a client may keep only those that cover no token's host.
	exempt := slices.DeleteFunc(strings.Split(x.getGiven("no_proxy")+","+x.getGiven("NO_PROXY"), ","), func(entry string) bool {
		entry = strings.TrimLeft(strings.TrimSpace(entry), "*.")
		return entry == "" || slices.ContainsFunc(t.swapper.Hosts(), func(host string) bool { return strings.Contains(host, entry) })
	})
	for name, value := range map[string]string{"https_proxy": fmt.Sprintf("http://%s:%s@%s", proxy.User, password, l.Addr()), "no_proxy": strings.Join(exempt, ",")} {
		x.set(name, value)
		x.set(strings.ToUpper(name), value)
	}
	x.set("NODE_USE_ENV_PROXY", "1")
	return nil
}

// close may be called on nil.
func (t *tokenProxy) close() {
	if t == nil {
		return
	} else if t.open != nil {
		t.open.Close()
	}
	t.swapper.Close()
}
