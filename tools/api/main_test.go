package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const released = `package shop

const (
	Limit = 10
	Half  = 0.5
	Comma = ','
)

type Kind int

const Book Kind = 1

type Item struct {
	Name string
	Kind Kind
	place
	count int
}

type place struct{ Shelf int }

func (i *Item) Sell(n int) error { return nil }

type Seller interface{ Sell(int) error }

type List[T any] []T

func (l List[T]) First() T { return l[0] }
`

func writeModule(t *testing.T, dir, source string) {
	t.Helper()
	for name, text := range map[string]string{"go.mod": "module example.test/shop\n\ngo 1.26\n", "shop.go": source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	baseline := filepath.Join(dir, "baseline.txt")
	writeModule(t, dir, released)
	if err := write(dir, baseline); err != nil {
		t.Fatal(err)
	}
	if err := write(dir, baseline); err == nil {
		t.Error("a baseline was replaced")
	}
	for _, c := range []struct{ name, old, new, complaint string }{
		{"added field", "Name string", "Name, Title string", ""},
		{"added function", "type Kind int", "type Kind int\nfunc New() {}", ""},
		{"renamed private field", "count int", "stock int", ""},
		{"changed signature", "Sell(n int)", "Sell(n int64)", "Sell: changed"},
		{"removed field", "Name string", "", "Item.Name: removed"},
		{"removed promoted field", "Shelf int", "", "Item.Shelf: removed"},
		{"changed constant", "Book Kind = 1", "Book Kind = 2", "Book: value changed"},
		{"added interface method", "interface{ ", "interface{ Close(); ", "Seller.Close: added"},
		{"no longer comparable", "count int", "count []int", "old is comparable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			writeModule(t, dir, strings.Replace(released, c.old, c.new, 1))
			err := check(dir, []string{baseline})
			if c.complaint == "" {
				if err != nil {
					t.Fatal(err)
				}
			} else if err == nil || !strings.Contains(err.Error(), c.complaint) {
				t.Fatalf("got %v, want a complaint with %q", err, c.complaint)
			}
		})
	}
}

func TestEmptyBaselineFails(t *testing.T) {
	dir := t.TempDir()
	writeModule(t, dir, released)
	if err := check(dir, []string{os.DevNull}); err == nil {
		t.Fatal("an empty baseline passed")
	}
}
