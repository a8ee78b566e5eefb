package sandbox

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

func TestMountsInsideACapture(t *testing.T) {
	testenv.NeedTool(t, "unshare")
	for _, become := range []string{"", "unshare -U --map-user=1000 --map-group=1000"} {
		w := newWorld(t)
		w.outside("mkdir -p ~/a/mnt ~/docs ~/a/unused ~/a/private; echo 1 >~/rc; echo 1 >~/gone; ln -s rc ~/link; truncate -s 1G ~/large")
		w.must(os.WriteFile(w.top+"/script", []byte(`mount -t tmpfs t ~/a/mnt; echo 1 >~/a/mnt/f
			run() { `+become+` env `+as("host")+` sh -ec "$1"; }
			run 'echo 2 >>~/link; echo 2 >>~/a/mnt/f; echo 2 >~/t; mv ~/t ~/docs/new; rm ~/gone; chmod 700 ~/a/private; cmp -n 1 ~/large /dev/zero'
			run 'echo $(cat ~/rc ~/a/mnt/f ~/docs/new; ls ~)'
			echo $(cat ~/rc ~/a/mnt/f ~/gone; ls ~/docs; stat -c %s ~/large)`), 0o644))
		w.equal(w.outside("unshare -Urm sh -e $TOP/script"), "1 2 1 2 2 a docs large link rc state ws\n1 1 1 1073741824")
		w.equal(w.upper(), "a a/mnt a/mnt/f a/private docs docs/new gone rc")
	}
}

func TestOddPaths(t *testing.T) {
	w := newWorld(t)
	odd := w.top + "/a,b:c\\d \xff\n" + strings.Repeat("x", 200)
	w.must(os.MkdirAll(odd+"/ws", 0o755))
	w.layers().Upper, w.layers().Work, w.spec.Control = odd+"/upper", odd+"/work", odd+"/control"
	w.spec.Captures[1].Path, w.spec.Dir = odd+"/ws", odd+"/ws"
	_, c := w.live("echo 1 >a")
	w.must(c.Refresh())
	_, err := os.Stat(odd + "/upper" + odd + "/ws/a")
	w.must(err)
}

func TestSealedLayersInsideTheLowerOne(t *testing.T) {
	w := newWorld(t)
	w.outside("mkdir dir; echo 1 >dir/a; echo 1 >gone; echo 1 >real")
	w.inside("echo 2 >dir/a; rm gone; chmod 700 ~")
	w.outside("mv ~/state/upper ~/state/sealed")
	w.layers().Sealed = []string{w.state + "/sealed"}
	_, c := w.live("cat real")
	w.equal(w.join(c, as("rename")+"dir moved; cat moved/a; ls; stat -c %a ~"), "ok\n2\nmoved\nreal\n700")
	w.outside("echo 2 >t; mv t real")
	w.must(c.Refresh())
	w.equal(w.join(c, "cat real"), "2")
}

func TestEarlierRunReplacedTheCapture(t *testing.T) {
	w := newWorld(t)
	w.outside("touch old")
	w.inside("cd; rm -r ws; mkdir ws; touch ws/new")
	w.equal(w.inside("ls"), "new")
	home := w.spec.Captures[0]
	w.spec.Captures[0] = w.spec.Captures[1]
	w.equal(w.inside("ls"), "new")
	w.spec.Captures[0], w.spec.Dir = home, w.home
	w.inside("rm -r ws; ln -s /etc ws")
	w.equal(w.inside("readlink ws"), "/etc")
}

func TestBindAndSnapshot(t *testing.T) {
	w := newWorld(t)
	w.outside("echo real >a; mkdir ~/state/copy; echo copy >~/state/copy/a")
	w.spec.Captures[1] = Capture{Path: w.ws, Bind: w.state + "/copy"}
	w.equal(w.inside("cat a; echo 1 >b"), "copy")
	w.equal(w.outside("ls . ~/state/copy | xargs"), ".: a "+w.state+"/copy: a b")

	frozen := *w.layers()
	frozen.Root, frozen.Lower, frozen.Upper, frozen.Work = w.ws, w.state+"/copy", w.state+"/upper2", w.state+"/work2"
	w.spec.Captures[1] = Capture{Path: w.ws, Layers: &frozen}
	w.equal(w.inside("cat a; echo 1 >c"), "copy")
	w.equal(w.outside("ls ~/state/upper2"), "c")
}

func TestPass(t *testing.T) {
	w := newWorld(t)
	w.outside("mkdir ~/cache $TOP/out; echo 0 >~/log")
	w.spec.Pass = []string{w.home + "/cache", w.home + "/log", w.top + "/out", w.home + "/missing"}
	w.inside("echo 1 >~/cache/a; echo 2 >>~/log; echo 3 >$TOP/out/a")
	w.equal(w.outside("cat ~/cache/a ~/log $TOP/out/a"), "1\n0\n2\n3")
	w.equal(w.upper(), "")
}

func TestHide(t *testing.T) {
	testenv.NeedTool(t, "git")
	w := newWorld(t)
	w.outside("git init -q; mkdir -p ~/keys/open; for f in .env ~/real ~/keys/key ~/keys/config ~/keys/open/key; do echo dummy >$f; done; ln -s real ~/link")
	w.spec.Hide = []string{w.ws + "/.env", w.home + "/link", w.home + "/keys", w.home + "/keys/open/key", w.ws + "/missing"}
	w.spec.Reveal = []string{w.home + "/keys/config", w.home + "/keys/open"}
	w.equal(w.inside("cat .env ~/real ~/link ~/keys/open/key ~/keys/config; ls ~/keys; ! (echo 1 >.env) 2>/dev/null"), "dummy\nconfig\nopen")
	w.equal(w.upper(), "")
	w.inside("git status; git add -A")

	w.spec.Hide, w.spec.Reveal = []string{w.home}, []string{w.ws}
	w.equal(w.inside("ls ~; echo 1 >a; cat .env"), "ws\ndummy")
	w.contains(w.upper(), "ws/a")
}

func TestForeignOwners(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.NeedTool(t, "setpriv")
	w := newWorld(t)
	w.outside(`cp $SELF $TOP/self; mkdir -p shared/deep ~/roots/mine; echo 1 >shared/deep/mine; echo 1 >shared/theirs; echo 1 >shared/locked
		chown -R 4301:4301 $TOP; chown 0:0 ~/roots; chgrp -R 4302 shared; chown 4303 shared/theirs shared/locked; chmod 664 shared/theirs`)
	got := w.outside("CAPTURE=~/roots/mine " + roleVariable + `=host setpriv --reuid 4301 --regid 4301 --groups 4302 $TOP/self sh -ec '
		cd shared; echo 2 | tee -a deep/mine theirs deep/new ~/roots/mine/new; ! (echo 2 >locked) 2>/dev/null; cat deep/mine theirs'`)
	w.equal(got, "2\n1\n2\n1\n2")
	w.equal(w.outside("cat shared/deep/mine shared/theirs"), "1\n1")
}

func TestRootGetsTheWholeSystem(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.NeedTool(t, "useradd", "setpriv")
	w := newWorld(t)
	w.spec.Captures = append(w.spec.Captures, Capture{Path: "/", Layers: w.layers()})
	name := fmt.Sprint("wbtest", os.Getpid())
	// Nothing is written until it is clear that writes stay in the layer.
	w.equal(w.inside("stat -f -c %T / /etc /var; stat -c %a /"), "overlayfs\noverlayfs\noverlayfs\n"+w.outside("stat -c %a /"))
	got := w.inside("useradd -l " + name + "; mkdir /" + name + "; chown " + name + " /" + name + "; setpriv --reuid " + name + " stat -c %U /" + name)
	w.equal(got, name)
	w.equal(w.outside("grep -c "+name+" /etc/passwd ~/state/upper/etc/passwd -h"), "0\n1")
	w.equal(w.inside(`for f in /proc/sys/kernel/hostname /proc/sysrq-trigger /sys/kernel; do test ! -w $f; done
		find /dev -type b; ! mknod node c 1 3 2>/dev/null; ! umount ~/state 2>/dev/null; ! unshare -Urm umount ~/state 2>/dev/null; ls -A ~/state`), "")
}

func TestDiagnose(t *testing.T) {
	w := newWorld(t)
	var names []string
	for _, f := range Diagnose(w.spec) {
		names = append(names, f.Name)
		if !f.OK && (f.Fix == "" || f.Name != "landlock") {
			t.Errorf("%+v", f)
		}
	}
	w.equal(names, "[kernel namespaces overlayfs network seccomp landlock capture]")
	w.equal(w.outside("ls -A ~/state"), "")
}

func TestNamespaceAdvice(t *testing.T) {
	for setUp, want := range map[string]string{
		"echo 0 >proc/sys/user/max_user_namespaces":                     "user.max_user_namespaces=",
		"echo 0 >proc/sys/kernel/unprivileged_userns_clone":             "unprivileged_userns_clone=1",
		"echo 1 >proc/sys/kernel/apparmor_restrict_unprivileged_userns": "apparmor_parser",
		"touch .dockerenv": "--security-opt",
	} {
		w := newWorld(t)
		w.outside("mkdir -p proc/self/ns/user proc/sys/user proc/sys/kernel; " + setUp)
		w.contains(namespaceAdvice(w.ws), want)
	}
}

func TestWithoutNamespaces(t *testing.T) {
	w := newWorld(t)
	// The limit belongs to the test's own user namespace.
	got := w.outside("unshare -Ur sh -ec 'echo 0 >/proc/sys/user/max_user_namespaces; " + as("host") + "touch ran' || echo $?; ls")
	w.contains(got, ErrNoNamespaces.Error())
	w.equal(strings.HasSuffix(got, "125"), true)
}

func TestCaptureInsideAPassedDirectory(t *testing.T) {
	w := newWorld(t)
	w.outside("mkdir -p ~/passed/ws")
	w.spec.Pass, w.spec.Captures[1].Path = []string{w.home + "/passed"}, w.home+"/passed/ws"
	w.inside("touch ~/passed/real ~/passed/ws/captured")
	w.equal(w.outside("cd ~/passed; find . -type f"), "./real")
}

func TestOldMountCalls(t *testing.T) {
	w := newWorld(t)
	got := w.output(w.host("old-host", "HOST sh -c 'echo 1 >a; cat a; touch $TOP/leak ~/state/leak 2>&1 | grep -c Read-only'"))
	w.equal(got, "1\n2")
	w.equal(w.upper(), "ws ws/a")
}

func TestSystemFilesForAUser(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.NeedTool(t, "ssh", "setpriv", "unshare")
	w := newWorld(t)
	// The machine's files are changed only in an overlay in the script's own mount namespace.
	w.must(os.WriteFile(w.top+"/script", []byte(`cp $SELF $TOP/self; chown -R 4301:4301 $TOP; mount -t tmpfs t /run
		for d in etc usr/bin; do mkdir -p /run/$d/u /run/$d/w; mount -t overlay -o lowerdir=/$d,upperdir=/run/$d/u,workdir=/run/$d/w o /$d; done
		echo "tester:x:4301:4301::$HOME:/bin/sh" >>/etc/passwd
		mkdir -p /etc/ssh/more /run/resolve; echo 'Include more/*.conf' >/etc/ssh/ssh_config; echo 'Port 2222' >/etc/ssh/more/a.conf
		echo 'nameserver 127.0.0.53' >/run/resolve/stub; ln -sf ../run/resolve/stub /etc/resolv.conf
		cp --remove-destination /usr/bin/true /usr/bin/sudo
		`+roleVariable+`=host setpriv --reuid 4301 --regid 4301 --clear-groups $TOP/self sh -c '
			ssh -TG example.invalid | grep ^port; cat /etc/resolv.conf; ls /run/etc; sudo id; echo $?'`), 0o644))
	got := w.outside("unshare -m sh -e $TOP/script")
	for _, want := range []string{"port 2222\nnameserver 127.0.0.53\n", "No such file", "sudo wouldbe COMMAND` outside it\n1"} {
		w.contains(got, want)
	}
}
