//go:build faults

package crash_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

func TestRetention(t *testing.T) {
	for setting, want := range map[string][]int{
		"":                           {4, 3, 2, 1},
		"undo-max-size = '1400 KiB'": {4, 3},
		"undo-max-size = 1":          {4},
		"undo-max-age = '0.001s'":    nil,
	} {
		t.Run(setting, func(t *testing.T) {
			w := plainSite(t, "overlay").world(t)
			w.user("head -c 300000 /dev/zero >big1; for i in 2 3 4; do cp big1 big$i; done")
			w.run("waiting", "echo kept >kept")
			for i := 1; i <= 4; i++ {
				w.run("s", fmt.Sprint("rm big", i))
				w.do("commit")
			}
			t.Setenv("XDG_CONFIG_HOME", w.state)
			must(t, os.Mkdir(w.state+"/wouldbe", 0o700))
			must(t, os.WriteFile(w.state+"/wouldbe/config.toml", []byte(setting), 0o600))
			w.do("gc")
			log, err := w.open().Log()
			must(t, err)
			var kept []int
			for _, e := range log {
				kept = append(kept, e.ID)
			}
			if !slices.Equal(kept, want) {
				t.Fatalf("the log keeps %v, want %v", kept, want)
			}
			w.do(slices.Repeat([]string{"undo"}, len(want))...)
			w.do("commit -s waiting")
			files := w.files()
			for i := 1; i <= 4; i++ {
				if back := len(files[fmt.Sprint("big", i)].Data) == 300000; back != slices.Contains(want, i) || files["kept"].Data != "kept\n" {
					t.Errorf("big%d is back: %t; kept is %v", i, back, files["kept"])
				}
			}
			if left := w.leaks(); left != nil {
				t.Errorf("these have leaked: %q", left)
			}
		})
	}
}
