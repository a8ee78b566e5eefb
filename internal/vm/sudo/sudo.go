// Package sudo is a guest's sudo. The host's own cannot work there: it must belong to root, and so must its settings,
// which the user cannot even read. This one asks for no password, since root in the guest has only the user's rights
// on the host.
package sudo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// SystemPath holds the directories of root's programs.
const SystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Podman is the program that the guest's podman runs as root. Without root, podman would keep its storage in home,
// where it would be thousands of changes, and could not give files to other users.
const Podman = "/usr/bin/podman"

// A request is a parsed command line.
type request struct {
	user, group, dir string
	keepHome         bool
	login, shell     bool
	// onlyAsks means that the command line is about passwords or permissions, and runs nothing.
	onlyAsks  bool
	variables []string
	argv      []string
}

func parse(args []string) (r request, err error) {
	flags := pflag.NewFlagSet("sudo", pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.StringVarP(&r.user, "user", "u", "root", "run as this user")
	flags.StringVarP(&r.group, "group", "g", "", "run with this group")
	flags.StringVarP(&r.dir, "chdir", "D", "", "run in this directory")
	flags.BoolVarP(&r.login, "login", "i", false, "run the user's login shell")
	flags.BoolVarP(&r.shell, "shell", "s", false, "run $SHELL")
	preserved := flags.StringP("preserve-env", "E", "", "keep HOME too; other variables are always kept")
	flags.Lookup("preserve-env").NoOptDefVal = "HOME"
	setHome := flags.BoolP("set-home", "H", false, "set HOME, even with -E")
	flags.BoolVarP(&r.onlyAsks, "validate", "v", false, "succeed")
	flags.BoolVarP(&r.onlyAsks, "list", "l", false, "succeed")
	flags.BoolVarP(&r.onlyAsks, "remove-timestamp", "K", false, "succeed")
	const noPassword = "ignored, since no password is needed"
	reset := flags.BoolP("reset-timestamp", "k", false, noPassword)
	flags.BoolP("non-interactive", "n", false, noPassword)
	flags.BoolP("stdin", "S", false, noPassword)
	flags.BoolP("askpass", "A", false, noPassword)
	flags.StringP("prompt", "p", "", noPassword)
	if err := flags.Parse(args); err != nil {
		return r, err
	}
	if r.group != "" && !flags.Changed("user") {
		r.user = "#" + strconv.Itoa(os.Getuid()) // As with the real sudo, a group alone changes only the group.
	}
	r.keepHome = strings.Contains(","+*preserved+",", ",HOME,") && !*setHome
	for r.argv = flags.Args(); len(r.argv) > 0 && isAssignment(r.argv[0]); r.argv = r.argv[1:] {
		r.variables = append(r.variables, r.argv[0])
	}
	if runsShell := r.login || r.shell; len(r.argv) > 0 || runsShell {
		return r, nil
	}
	if r.onlyAsks = r.onlyAsks || *reset; !r.onlyAsks {
		return r, errors.New("there is no command to run")
	}
	return r, nil
}

func isAssignment(arg string) bool {
	name, _, found := strings.Cut(arg, "=")
	return found && name != "" && !strings.Contains(name, "/")
}

// Main replaces this process by the command that args name. It returns a status only if it runs none.
func Main(args []string) (status int) {
	r, err := parse(args)
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintf(os.Stderr, "sudo: %v\nhint: this is wouldbe's own sudo; `sudo --help` lists what it takes\n", err)
		return 1
	}
	if err != nil || r.onlyAsks {
		return 0
	}
	fmt.Fprintln(os.Stderr, "sudo:", r.run())
	return 1
}

func (r request) run() error {
	target, err := findUser(r.user)
	if err != nil {
		return err
	}
	r.setEnvironment(target)
	if err := become(target, r.group); err != nil {
		return err
	}
	argv := r.argv
	if r.login {
		r.dir, argv = cmp.Or(r.dir, target.HomeDir), inShell(argv, loginShell(target.Username), "-l")
	} else if r.shell {
		argv = inShell(argv, cmp.Or(os.Getenv("SHELL"), "/bin/sh"))
	}
	if r.dir != "" {
		if err := os.Chdir(r.dir); err != nil {
			return err
		}
	}
	path, err := exec.LookPath(argv[0])
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s: command not found", argv[0])
	} else if err != nil {
		return err
	}
	return fmt.Errorf("%s: %w", argv[0], syscall.Exec(path, argv, os.Environ()))
}

// setEnvironment keeps the caller's variables, which say how to reach the network, apart from those about the user.
func (r request) setEnvironment(target *user.User) {
	settings := []string{
		"SUDO_UID=" + strconv.Itoa(os.Getuid()), "SUDO_GID=" + strconv.Itoa(os.Getgid()), "SUDO_USER=" + os.Getenv("USER"),
		"SUDO_COMMAND=" + strings.Join(r.argv, " "), "USER=" + target.Username, "LOGNAME=" + target.Username,
		"PATH=" + strings.TrimSuffix(SystemPath+":"+os.Getenv("PATH"), ":"),
	}
	// Setting and unsetting fail only for a malformed name.
	if !r.keepHome {
		settings = append(settings, "HOME="+target.HomeDir)
		for _, name := range []string{"RUNTIME_DIR", "CONFIG_HOME", "CACHE_HOME", "DATA_HOME", "STATE_HOME"} {
			_ = os.Unsetenv("XDG_" + name)
		}
	}
	for _, pair := range append(settings, r.variables...) {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value)
	}
}

// findUser takes a name, or a number after #.
func findUser(name string) (*user.User, error) {
	id, isNumber := strings.CutPrefix(name, "#")
	if !isNumber {
		return user.Lookup(name)
	}
	if found, err := user.LookupId(id); err == nil {
		return found, nil
	}
	return &user.User{Uid: id, Gid: strconv.Itoa(os.Getgid()), Username: name, HomeDir: "/"}, nil
}

func become(target *user.User, group string) error {
	groupID, isNumber := strings.CutPrefix(cmp.Or(group, "#"+target.Gid), "#")
	if !isNumber {
		found, err := user.LookupGroup(group)
		if err != nil {
			return err
		}
		groupID = found.Gid
	}
	uid, uidErr := strconv.Atoi(target.Uid)
	gid, gidErr := strconv.Atoi(groupID)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	var groups []int
	others, _ := target.GroupIds() // A user that is only a number has none.
	for _, id := range others {
		if n, err := strconv.Atoi(id); err == nil {
			groups = append(groups, n)
		}
	}
	return errors.Join(syscall.Setgroups(groups), syscall.Setgid(gid), syscall.Setuid(uid))
}

// inShell returns a command line on which a shell runs argv, or is interactive if argv is empty. As with the real sudo,
// only a dollar sign keeps its meaning.
func inShell(argv []string, shell ...string) []string {
	if len(argv) == 0 {
		return shell
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`")
	var words []string
	for _, arg := range argv {
		words = append(words, `"`+escape.Replace(arg)+`"`)
	}
	return append(shell, "-c", strings.Join(words, " "))
}

func loginShell(name string) string {
	passwd, _ := os.ReadFile("/etc/passwd") // Without it there is the default.
	for line := range strings.Lines(string(passwd)) {
		if shell := strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:]); strings.HasPrefix(line, name+":") && filepath.IsAbs(shell) {
			return shell
		}
	}
	return "/bin/sh"
}
