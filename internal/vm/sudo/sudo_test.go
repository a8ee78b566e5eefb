package sudo

import (
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	words := strings.Fields
	for line, want := range map[string]request{
		"apt-get -u upgrade":        {user: "root", argv: words("apt-get -u upgrade")},
		"-nEu db A=1 B= ./a=b C=2":  {user: "db", keepHome: true, variables: words("A=1 B="), argv: words("./a=b C=2")},
		"-EH -- id":                 {user: "root", argv: words("id")},
		"--preserve-env=PATH -k id": {user: "root", argv: words("id")},
		"-iu db":                    {user: "db", login: true, argv: words("")},
		"-g db id":                  {user: "#" + strconv.Itoa(os.Getuid()), group: "db", argv: words("id")},
		"-k":                        {user: "root", onlyAsks: true, argv: words("")},
		"-l reboot":                 {user: "root", onlyAsks: true, argv: words("reboot")},
	} {
		if got, err := parse(words(line)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("sudo %s is %#v, with the error %v", line, got, err)
		}
	}
	for _, line := range []string{"", "A=1", "--edit file", "-u"} {
		if _, err := parse(words(line)); err == nil {
			t.Errorf("sudo %s was accepted", line)
		}
	}
}

func TestOnlyVariablesAreExpandedInAShell(t *testing.T) {
	argv := inShell([]string{"printf", "[%s]", "a  b", "", "\"`x`\\", "*", "$A"}, "/bin/sh")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"A=value"}
	if out, err := cmd.Output(); string(out) != "[a  b][][\"`x`\\][*][value]" {
		t.Errorf("it printed %q, with the error %v", out, err)
	}
}
