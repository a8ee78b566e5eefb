package token

import (
	"io"
	"net/http"
	"slices"
	"strings"
)

// A swap says what takes a secret's place in a reply.
type swap struct{ secret, standIn string }

func replaceAll(s string, swaps []swap) string {
	for _, each := range swaps {
		s = strings.ReplaceAll(s, each.secret, each.standIn)
	}
	return s
}

// swapBack takes the secrets out of a reply, as a server that echoes its request would put them there.
func swapBack(reply *http.Response, swaps []swap) error {
	for _, values := range reply.Header {
		for i := range values {
			values[i] = replaceAll(values[i], swaps)
		}
	}
	if reply.StatusCode == http.StatusSwitchingProtocols {
		return nil
	}
	changesLength := slices.ContainsFunc(swaps, func(s swap) bool { return len(s.secret) != len(s.standIn) })
	if changesLength && reply.Request.Method != http.MethodHead {
		reply.Header.Del("Content-Length")
		reply.ContentLength = -1
	}
	reply.Body = &swappedBody{ReadCloser: reply.Body, swaps: swaps}
	return nil
}

// A swappedBody holds back only what may be the start of a secret, so a stream still flows.
type swappedBody struct {
	io.ReadCloser
	swaps       []swap
	ready, held string
	err         error
}

func (b *swappedBody) Read(buf []byte) (int, error) {
	for b.ready == "" && b.err == nil && len(buf) > 0 {
		var n int
		n, b.err = b.ReadCloser.Read(buf)
		text := replaceAll(b.held+string(buf[:n]), b.swaps)
		end := len(text)
		if b.err == nil {
			end -= b.longestStart(text)
		}
		b.ready, b.held = text[:end], text[end:]
	}
	n := copy(buf, b.ready)
	if b.ready = b.ready[n:]; b.ready != "" {
		return n, nil
	}
	return n, b.err
}

// longestStart returns the length of the longest end of text that a secret starts with.
func (b *swappedBody) longestStart(text string) (longest int) {
	for _, each := range b.swaps {
		for n := min(len(each.secret)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, each.secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}
