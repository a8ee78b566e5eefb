package kernel

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func install(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheNewestWholeKernelIsFound(t *testing.T) {
	root := t.TempDir()
	install(t, root, map[string]string{
		"boot/vmlinuz-1.9.0-9": "", "lib/modules/1.9.0-9/modules.dep": "",
		"usr/lib/modules/1.10.0-2/vmlinuz": "",
		"boot/vmlinuz-2.0":                 "", "lib/modules/3.0/modules.dep": "",
	})
	k, err := Find(root)
	if err != nil || k.Release != "1.10.0-2" {
		t.Fatalf("found %+v, with the error %v", k, err)
	}
	if err := k.CheckIndex(); err == nil {
		t.Error("its modules have no index, which was not noticed")
	}
}

func TestAnInitramfsHasModulesAfterWhatTheyNeed(t *testing.T) {
	var compressed bytes.Buffer
	zip := gzip.NewWriter(&compressed)
	_, _ = zip.Write([]byte("\x00depends=low,built_in\x00"))
	zip.Close()
	root, cache := t.TempDir(), t.TempDir()
	install(t, root, map[string]string{
		"boot/vmlinuz-1": "", "lib/modules/1/modules.builtin": "kernel/built-in.ko\n",
		"lib/modules/1/kernel/a/top.ko":         "\x00depends=the-middle,low\x00",
		"lib/modules/1/kernel/the-middle.ko.gz": compressed.String(),
		"lib/modules/1/kernel/low.ko":           "\x00depends=\x00",
		"lib/modules/1/kernel/orphan.ko":        "\x00depends=gone\x00",
	})
	k, err := Find(root)
	if err != nil {
		t.Fatal(err)
	}
	build := func() os.FileInfo {
		f, err := k.Modules().Initramfs(cache, []string{"top"})
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		info, _ := f.Stat()
		return info
	}
	first := build()
	files, _ := filepath.Glob(cache + "/*")
	archive, _ := os.ReadFile(files[0])
	// The modules come after this program, which has such names in it too.
	const tail = 1000
	names := regexp.MustCompile(`modules/\d+-\w+`).FindAllString(string(archive[len(archive)-tail:]), -1)
	if got := strings.Join(names, " "); got != "modules/000-low modules/001-the_middle modules/002-top" {
		t.Errorf("the archive ends with %s", got)
	}
	if !os.SameFile(first, build()) {
		t.Error("it was built twice")
	}
	install(t, root, map[string]string{"lib/modules/1/kernel/a/top.ko": "another"})
	if os.SameFile(first, build()) {
		t.Error("it was not built again for a new module")
	}
	if _, err := k.Modules().Initramfs(cache, []string{"orphan"}); err == nil || !strings.Contains(err.Error(), "lacks the modules gone") {
		t.Errorf("a missing dependency gave the error %v", err)
	}
}
