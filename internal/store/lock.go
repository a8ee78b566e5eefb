package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// TryLock takes an exclusive lock on a file, creating it. It returns nil if the lock is held.
// Closing the file releases the lock, as does the death of every process that has it open.
func TryLock(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = flock(f, unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return f, nil
	}
	f.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, fmt.Errorf("lock %s: %w", path, err)
}

// Lock waits for the lock. If that takes over a second, it calls waiting, once.
func Lock(ctx context.Context, path string, waiting func()) (*os.File, error) {
	began := time.Now()
	for pause := 200 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if f, err := TryLock(path); f != nil || err != nil {
			return f, err
		}
		if waiting != nil && time.Since(began) > time.Second {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// Unlock releases a lock and closes its file, even if another process still has that open.
func Unlock(f *os.File) {
	_ = flock(f, unix.LOCK_UN) // This fails only for a file that is closed.
	f.Close()
}

func flock(f *os.File, how int) error {
	for {
		if err := unix.Flock(int(f.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
