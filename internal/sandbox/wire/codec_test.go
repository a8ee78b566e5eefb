package wire

import (
	"reflect"
	"strings"
	"testing"
)

func TestCodec(t *testing.T) {
	sent := Message{
		Op: Setup, Number: -1, Text: "bad\xff\x00",
		Command: Command{Argv: []string{"", "a b"}, FDs: []int{0, 300}},
		Config:  Config{Trace: true, Listen: []Address{{IP: "\x7f\x00\x00\x01", Port: 80}}},
		Plan:    []Mount{{Kind: Hide, Mode: 0o1777, Copies: []Copy{{Name: "a", Stub: true}}}, {}},
	}
	data := encode(nil, reflect.ValueOf(sent))
	var got Message
	if rest, err := decode(data, reflect.ValueOf(&got).Elem()); err != nil || len(rest) > 0 || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, rest %q, error %v", got, rest, err)
	}
	withoutConfig := len(data) - len(encode(nil, reflect.ValueOf(sent.Config)))
	withoutVM := len(data) - len(encode(nil, reflect.ValueOf(sent.Config.VM)))
	for n := range data {
		isAnEarlierRelease := n == withoutConfig || n == withoutVM
		if _, err := decode(data[:n], reflect.ValueOf(&Message{}).Elem()); (err == nil) != isAnEarlierRelease {
			t.Errorf("the first %d bytes gave the error %v", n, err)
		}
	}
}

func TestTheFirstReleaseIsUnderstood(t *testing.T) {
	const released = "\x04\x00\x02t" + "\x02\x04ls\x00\x02/\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00"
	run := Message{Op: Run, Text: "t", Command: Command{Argv: []string{"ls"}, Dir: "/"}}
	var got Message
	if _, err := decode([]byte(released), reflect.ValueOf(&got).Elem()); err != nil || !reflect.DeepEqual(got, run) {
		t.Errorf("got %+v, error %v", got, err)
	}
	if sent := encode(nil, reflect.ValueOf(run)); !strings.HasPrefix(string(sent), released) {
		t.Errorf("sent %q", sent)
	}
}
