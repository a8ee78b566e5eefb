package store

import (
	"bytes"
	"os"
)

// A Cached reads and writes one state file, and spares the decoding while the file has the bytes that it last saw.
// The values share their slices and maps, so those must never be changed in place. It is not safe for concurrent use.
type Cached[T any] struct {
	format Format[T]
	path   string
	data   []byte
	value  T
}

// Cached returns the file at path, not yet read.
func (f Format[T]) Cached(path string) *Cached[T] { return &Cached[T]{format: f, path: path} }

// Read is Format.Read.
func (c *Cached[T]) Read() (value T, err error) {
	data, err := os.ReadFile(c.path)
	if err != nil {
		return value, err
	} else if c.data != nil && bytes.Equal(data, c.data) {
		return c.value, nil
	}
	if value, err = c.format.parse(c.path, data); err == nil {
		c.data, c.value = data, value
	}
	return value, err
}

// Write is Format.Write.
func (c *Cached[T]) Write(value T) (err error) {
	c.value = value
	c.data, err = c.format.write(c.path, value, false)
	return err
}

// WriteDurably is Format.WriteDurably.
func (c *Cached[T]) WriteDurably(value T) (err error) {
	c.value = value
	c.data, err = c.format.write(c.path, value, true)
	return err
}
