package relay

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

const relayVariable = "WOULDBE_TEST_RELAY"

// TestMain can act as a relay whose guest writes one line on its pty.
func TestMain(m *testing.M) {
	if os.Getenv(relayVariable) == "" {
		os.Exit(m.Run())
	}
	_, tty := inheritedChannels()
	if _, err := fmt.Fprintln(tty.channel.to, "from the guest"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestOutputReachesATerminalWhoseInputIsReadOnly(t *testing.T) {
	for _, redirections := range []string{"</dev/tty >/dev/tty", "</dev/tty >/dev/null"} {
		t.Run(redirections, func(t *testing.T) {
			master, slave, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer master.Close()
			defer slave.Close()
			cmd := exec.Command("sh", "-c", `exec "$0" `+redirections, os.Args[0])
			cmd.Env, cmd.Stdin = append(os.Environ(), relayVariable+"=1"), slave
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			if said, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, said)
			}
			if line, err := bufio.NewReader(master).ReadString('\n'); strings.TrimSpace(line) != "from the guest" {
				t.Errorf("the terminal shows %q (%v)", line, err)
			}
		})
	}
}
