package store

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// withoutFixture says why each of these formats is in no fixture.
var withoutFixture = map[string]string{
	"listing":   "it is a cache, and is written only for a thousand edited files",
	"proxy":     "it exists only during a run",
	"questions": "it exists only during a run",
	"move":      "it exists only during a move, and is found by an inode number, which an archive does not keep",
}

// TestEveryFormatHasAFixture fails for a format, or a version of one, that no archive in testdata/formats holds.
func TestEveryFormatHasAFixture(t *testing.T) {
	archives, err := filepath.Glob("../../testdata/formats/*.tar.gz")
	must(t, err)
	frozen := map[string]bool{}
	for _, archive := range archives {
		addFirstLines(t, archive, frozen)
	}
	declared := declaredVersions(t)
	for name, version := range declared {
		_, excused := withoutFixture[name]
		if has := frozen["wouldbe "+name+" "+version+"\n"]; !has && !excused {
			t.Errorf("no fixture holds version %s of the format %q; add an archive to testdata/formats", version, name)
		}
	}
	for name := range withoutFixture {
		if declared[name] == "" {
			t.Errorf("withoutFixture lists %q, which is no format", name)
		}
	}
}

// declaredVersions returns the version of each format that the program's source declares.
func declaredVersions(t *testing.T) map[string]string {
	t.Helper()
	literal := regexp.MustCompile(`store\.Format\[\S+\]\{(?:Name: "([^"]+)", Version: (\d+)\})?`)
	versions := map[string]string{}
	must(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range literal.FindAllStringSubmatch(string(source), -1) {
			if match[1] == "" {
				t.Errorf("%s: write a format's Name and Version as literals on one line, for this test to find", path)
				continue
			}
			versions[match[1]] = match[2]
		}
		return err
	}))
	return versions
}

// addFirstLines adds the first line of each file in an archive to lines.
func addFirstLines(t *testing.T, archive string, lines map[string]bool) {
	t.Helper()
	file, err := os.Open(archive)
	must(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	must(t, err)
	for members := tar.NewReader(unpacked); ; {
		_, err := members.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		line, _ := bufio.NewReader(members).ReadString('\n') // A file without a whole line has no header.
		lines[line] = true
	}
}
