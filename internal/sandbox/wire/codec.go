package wire

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// The encoding is each field in order, with numbers and lengths as varints. JSON would spoil names
// that are not UTF-8, and gob's set-up adds a tenth to the time that a sandbox takes to start.

func encode(out []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			out = encode(out, v.Field(i))
		}
		return out
	case reflect.Array:
		return append(out, make([]byte, v.Len())...)
	case reflect.Slice:
		out = binary.AppendVarint(out, int64(v.Len()))
		for i := range v.Len() {
			out = encode(out, v.Index(i))
		}
		return out
	case reflect.String:
		return append(binary.AppendVarint(out, int64(v.Len())), v.String()...)
	case reflect.Bool:
		if v.Bool() {
			return binary.AppendVarint(out, 1)
		}
		return binary.AppendVarint(out, 0)
	default:
		return binary.AppendVarint(out, v.Int())
	}
}

// decode sets v, and returns the rest of in.
func decode(in []byte, v reflect.Value) (rest []byte, err error) {
	if addedLater := v.Type() == reflect.TypeFor[Config]() || v.Type() == reflect.TypeFor[VM](); addedLater && len(in) == 0 {
		return nil, nil // An earlier release's messages end here.
	}
	if v.Kind() == reflect.Array {
		return in[min(v.Len(), len(in)):], nil
	}
	if v.Kind() == reflect.Struct {
		for i := 0; i < v.NumField() && err == nil; i++ {
			in, err = decode(in, v.Field(i))
		}
		return in, err
	}
	n, size := binary.Varint(in)
	isLength := v.Kind() == reflect.Slice || v.Kind() == reflect.String
	truncated := size <= 0
	badLength := isLength && (n < 0 || n > int64(len(in)-size))
	if truncated || badLength {
		return nil, errors.New("damaged message from the other end of a sandbox's connection")
	}
	in = in[size:]
	switch v.Kind() {
	case reflect.Slice:
		v.Grow(int(n))
		v.SetLen(int(n))
		for i := 0; i < int(n) && err == nil; i++ {
			in, err = decode(in, v.Index(i))
		}
	case reflect.String:
		v.SetString(string(in[:n]))
		in = in[n:]
	case reflect.Bool:
		v.SetBool(n != 0)
	default:
		v.SetInt(n)
	}
	return in, err
}
