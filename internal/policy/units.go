package policy

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// quantity splits "1.5 GB" into its number and its unit, in lower case.
func quantity(s string) (n float64, unit string, ok bool) {
	s = strings.TrimSpace(s)
	end := strings.IndexFunc(s, func(r rune) bool { return !strings.ContainsRune("0123456789._", r) })
	if end < 0 {
		end = len(s)
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(s[:end], "_", ""), 64)
	return n, strings.ToLower(strings.TrimSpace(s[end:])), err == nil
}

func parseSize(s string) (int64, error) {
	n, unit, ok := quantity(s)
	unit = strings.TrimSuffix(unit, "b")
	if unit != "" {
		prefix, binary := strings.CutSuffix(unit, "i")
		step := 1000.0
		if binary {
			step = 1024
		}
		power := strings.Index("kmgt", prefix)
		ok = ok && len(prefix) == 1 && power >= 0
		n *= math.Pow(step, float64(power+1))
	}
	if !ok || n >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size such as 500MB or 2GiB", s)
	}
	return int64(n), nil
}

// parseMemory reads the size of a virtual machine's memory.
func parseMemory(s string) (int64, error) {
	const least = 256 << 20
	size, err := parseSize(s)
	if err == nil && size < least {
		return 0, fmt.Errorf("%q is too little for a guest to boot; give it 256MiB or more, as in 4GiB", s)
	}
	return size, err
}

func parseCPUs(s string) (int, error) {
	const most = 255
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%q is not a number of CPUs from 1 to %d", s, most)
	}
	return n, nil
}

// parseDuration adds days, and bare seconds, to what the time package reads.
func parseDuration(s string) (time.Duration, error) {
	if n, unit, ok := quantity(s); ok && (unit == "" || unit == "d") {
		if unit == "d" {
			n *= 24 * 60 * 60
		}
		if n *= float64(time.Second); n < math.MaxInt64 {
			return time.Duration(n), nil
		}
	}
	d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a time such as 90s, 2h or 14d", s)
	}
	return d, nil
}
