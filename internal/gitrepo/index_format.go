package gitrepo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
)

var (
	errBadIndex = errors.New("the index is damaged or in an unknown format")
	// errSplitOrSparse marks a split or sparse index, which git must flatten first.
	errSplitOrSparse = errors.New("the index does not list every file itself")
)

const maxIndexPath = 64 << 10

// parseIndex reads index formats 2 to 4, as gitformat-index(5) gives them.
func parseIndex(data []byte, f objectFormat) ([]indexEntry, error) {
	be, fixed := binary.BigEndian, 40+f.size()+2
	if len(data) < 12+f.size() || string(data[:4]) != "DIRC" {
		return nil, errBadIndex
	}
	revision, count := be.Uint32(data[4:]), int(be.Uint32(data[8:]))
	rest := data[12 : len(data)-f.size()]
	if revision < 2 || revision > 4 || count > len(rest)/fixed {
		return nil, errBadIndex
	}
	entries, previous := make([]indexEntry, count), ""
	for i := range entries {
		if len(rest) < fixed+2 {
			return nil, errBadIndex
		}
		word := func(n int) uint32 { return be.Uint32(rest[4*n:]) }
		flags, at := be.Uint16(rest[fixed-2:]), fixed
		e := indexEntry{
			fileVersion: fileVersion{word(6), oid(hex.EncodeToString(rest[40 : fixed-2]))},
			flags:       flags &^ (flagExtended | maskName),
			stat:        statData{word(0), word(1), word(2), word(3), word(4), word(5), word(7), word(8), word(9)},
		}
		if flags&flagExtended != 0 {
			e.extended, at = be.Uint16(rest[at:]), at+2
		}
		if revision == 4 {
			strip, n := offsetVarint(rest[at:])
			if n == 0 || strip > len(previous) {
				return nil, errBadIndex
			}
			e.path, at = previous[:len(previous)-strip], at+n
		}
		length := bytes.IndexByte(rest[at:], 0)
		end := at + length + 1
		if revision != 4 {
			end = (end + 7) &^ 7
		}
		if length < 0 || end > len(rest) || len(e.path)+length > maxIndexPath {
			return nil, errBadIndex
		}
		e.path += string(rest[at : at+length])
		entries[i], previous, rest = e, e.path, rest[end:]
	}
	return entries, checkExtensions(rest)
}

func checkExtensions(rest []byte) error {
	for len(rest) > 0 {
		if len(rest) < 8 || int(binary.BigEndian.Uint32(rest[4:])) > len(rest)-8 {
			return errBadIndex
		}
		if name := string(rest[:4]); name == "link" || name == "sdir" {
			return errSplitOrSparse
		} else if name[0] < 'A' || name[0] > 'Z' {
			return errBadIndex // Only an extension whose name is in upper case may be ignored.
		}
		rest = rest[8+binary.BigEndian.Uint32(rest[4:]):]
	}
	return nil
}

// offsetVarint reads a number as index format 4 encodes it. n is its length in bytes, or 0 if it is malformed.
func offsetVarint(b []byte) (value, n int) {
	for i, c := range b[:min(len(b), 4)] {
		value |= int(c & 0x7f)
		if c&0x80 == 0 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

// encodeIndex writes sorted entries without extensions: git rebuilds those caches.
func encodeIndex(entries []indexEntry, f objectFormat) []byte {
	be, revision := binary.BigEndian, uint32(2)
	if slices.ContainsFunc(entries, func(e indexEntry) bool { return e.extended != 0 }) {
		revision = 3
	}
	b := be.AppendUint32(be.AppendUint32([]byte("DIRC"), revision), uint32(len(entries)))
	for _, e := range entries {
		start, s := len(b), e.stat
		for _, word := range [...]uint32{s.ctime, s.ctimeNanos, s.mtime, s.mtimeNanos, s.dev, s.ino, e.mode, s.uid, s.gid, s.size} {
			b = be.AppendUint32(b, word)
		}
		b = append(b, e.id.raw()...)
		flags := e.flags | uint16(min(len(e.path), maskName))
		if e.extended != 0 {
			b = be.AppendUint16(be.AppendUint16(b, flags|flagExtended), e.extended)
		} else {
			b = be.AppendUint16(b, flags)
		}
		b = append(b, e.path...)
		b = append(b, make([]byte, 8-(len(b)-start)%8)...)
	}
	sum := f.hash()
	sum.Write(b)
	return sum.Sum(b)
}

// encodedLength returns the length of the entry that rest begins with, which parseIndex has accepted.
func encodedLength(rest []byte, f objectFormat, compressed bool) int {
	at := 40 + f.size() + 2
	if binary.BigEndian.Uint16(rest[at-2:])&flagExtended != 0 {
		at += 2
	}
	if compressed {
		_, n := offsetVarint(rest[at:])
		at += n
	}
	end := at + bytes.IndexByte(rest[at:], 0) + 1
	if compressed {
		return end
	}
	return (end + 7) &^ 7
}
