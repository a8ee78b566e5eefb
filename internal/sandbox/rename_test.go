package sandbox

import (
	"os"
	"runtime"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

const (
	plantTree = "mkdir -p p/q/r p/ro; echo 1 >p/q/a; echo 2 >p/ro/b; ln -s q/a p/link; mkfifo p/pipe; " +
		"chmod 2750 p/q; chmod 555 p/ro; find p -exec touch -hd 2001-01-01 {} +; "
	describeTree = "find . -mindepth 1 -printf '%p %M %l %T@\\n' | sort"
)

func TestRenameKeepsEverything(t *testing.T) {
	w := newWorld(t)
	want := w.outside(plantTree + as("mark") + "p/q >/dev/null; cd p; " + describeTree)
	w.equal(w.inside(as("rename")+"p/ $PWD/moved; ls -A; "+as("marked")+"moved/q"), "ok\nmoved\nok")
	w.equal(w.inside("cd moved; "+describeTree), want)
	w.equal(w.inside(as("rename")+"moved/q q; "+as("rename")+"moved p; ls . q"), "ok\nok\n.:\np\nq\n\nq:\na\nr")
	w.equal(w.outside("cd p; "+describeTree), want)
}

func TestExchange(t *testing.T) {
	w := newWorld(t)
	w.outside("mkdir a b c; touch a/1 b/2 c/3 file")
	w.equal(w.inside(as("exchange")+"a b; "+as("exchange")+"file c; echo */*"), "ok\nok\na/2 b/1 file/3")
}

func TestRefusedRenameChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.outside(plantTree + "mkdir full; touch full/a file")
	for target, want := range map[string]string{
		"full": "directory not empty", "file": "not a directory", "p/q/in": "invalid argument",
		"missing/p": "no such file or directory", "/dev/shm/p": "invalid cross-device link",
	} {
		w.equal(w.inside(as("rename")+"p "+target), want)
	}
	w.equal(w.upper(), "")
}

func TestRenameThatFailsHalfwayIsUndone(t *testing.T) {
	w := newWorld(t)
	want := w.outside(plantTree + "touch p/q/secret; " + describeTree)
	w.spec.Hide = []string{w.ws + "/p/q/secret"} // A mount point cannot be moved.
	w.equal(w.inside(as("rename")+"p moved"), "invalid cross-device link")
	w.spec.Hide = nil
	w.equal(w.inside(describeTree), want)
}

func TestWorkingDirectoriesFollowARename(t *testing.T) {
	w := newWorld(t)
	w.outside(plantTree + "mkdir busy")
	got := w.inside("cd p/q; (" + as("rename-and-write") + "../../p ../../moved written); pwd -P; ls; cat a")
	w.equal(got, "ok\n"+w.ws+"/moved/q\na\nr\nwritten\n1")
	got = w.inside("(cd busy; : >~/in; until [ -e ~/go ]; do :; done; : >late) & until [ -e ~/in ]; do :; done; " +
		as("rename") + "busy idle; : >~/go; wait $!; ls idle")
	w.equal(got, "ok\nlate")
	w.equal(w.warned(), "")
}

func TestTheCallersDescriptorsFollowARename(t *testing.T) {
	w := newWorld(t)
	w.outside(plantTree)
	w.equal(w.inside(as("rename-and-write")+"p moved /dev/fd/7/written 7<p/q; ls moved/q"), "ok\na\nr\nwritten")
	w.equal(w.warned(), "")
}

func TestRenameWithoutTheTrap(t *testing.T) {
	w := newWorld(t)
	w.outside("mkdir p")
	// Nobody answers that host's listener, so a first run makes the layer's directories, which takes renames.
	w.inside("true")
	got := w.output(w.host("listening-host", "HOST echo started"))
	w.contains(got, "warning: renaming an existing directory will fail")
	w.contains(got, "started")
	w.spec.NoRenameTrap = true
	w.equal(w.inside(as("rename")+"p q"), "invalid cross-device link")
}

func TestThirtyTwoBitCalls(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		testenv.Missing(t, "needs amd64")
	}
	testenv.NeedTool(t, "gcc")
	w := newWorld(t)
	// It renames p to q, asks for its keyring, and exits with the sum of the errors.
	w.must(os.WriteFile(w.ws+"/call.s", []byte(`.globl _start
_start:	mov $38, %eax; mov $from, %ebx; mov $to, %ecx; int $0x80; mov %eax, %esi
	mov $288, %eax; mov $0, %ebx; mov $-1, %ecx; mov $0, %edx; int $0x80
	add %esi, %eax; neg %eax; mov %eax, %ebx; mov $1, %eax; int $0x80
from:	.asciz "p"
to:	.asciz "q"
`), 0o644))
	w.outside("mkdir p; touch p/a; gcc -m32 -nostdlib -static -o call call.s")
	w.equal(w.inside("./call || echo $?; ls q"), "38\na")
}
