package vm

import "testing"

func TestOnlyTheNameServersAreReplaced(t *testing.T) {
	got := withQEMUsNameServer("# generated\ndomain corp.example\nnameserver 127.0.0.53\nsearch a.example\noptions edns0")
	if want := "nameserver 10.0.2.3\ndomain corp.example\nsearch a.example\noptions edns0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
