package session_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wouldbe-cli/wouldbe/internal/sandbox"
	"github.com/wouldbe-cli/wouldbe/internal/testenv"
)

// TestFromAnotherModule builds and runs the program in docs/api.md, which can import nothing internal.
func TestFromAnotherModule(t *testing.T) {
	if exec.Command("env", "GOPROXY=off", "go", "list", "-buildvcs=false", "-deps", ".").Run() != nil {
		testenv.Missing(t, "needs go, and this module's dependencies in its cache")
	}
	if err := sandbox.Available(); err != nil {
		testenv.Missing(t, err.Error())
	}
	checkout, errAbs := filepath.Abs("..")
	page, errPage := os.ReadFile("../docs/api.md")
	sums, errSums := os.ReadFile("../go.sum")
	_, rest, _ := strings.Cut(string(page), "```go\n")
	program, _, _ := strings.Cut(rest, "```")
	const module = "github.com/wouldbe-cli/wouldbe"
	manifest := fmt.Sprintf("module example.invalid/host\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, checkout)
	dir, home := testenv.Dir(t), testenv.Dir(t)
	project := filepath.Join(home, "project")
	if err := errors.Join(errAbs, errPage, errSums, os.Mkdir(project, 0o755),
		os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o644),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(manifest), 0o644),
		os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o644)); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "env", "GOPROXY=off", "GOWORK=off", "go", "-C", dir, "build", "-mod=mod", "-o", "host")

	host := exec.Command(filepath.Join(dir, "host"), "sh", "-c", "echo 1 >made; echo 1 >~/.bashrc")
	host.Dir, host.Env = project, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "WOULDBE_NO_JANITOR=1"}
	out, err := host.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "runs when a shell starts") {
		t.Fatalf("%v: %s", err, out)
	}
	if _, err := os.Stat(filepath.Join(project, "made")); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Join(home, ".bashrc")); err == nil {
		t.Error("the flagged change landed")
	}
}
