package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func idx(data []uint8, sizes ...uint32) []byte {
	return append(must(binary.Append([]byte{0, 0, 8, byte(len(sizes))}, binary.BigEndian, sizes)), data...)
}

func zipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write(data))
	must(0, w.Close())
	return b.Bytes()
}

// stripes returns images whose class says which of their rows are bright.
func stripes(count int) images {
	m := images{make([]uint8, count*side*side), make([]uint8, count)}
	for i := range count {
		m.labels[i] = uint8(i % 2)
		copy(m.slice(i, i+1).pixels[i%2*side*side/2:], bytes.Repeat([]byte{uint8(255 - i)}, side*side/2))
	}
	return m
}

func writePart(folder, part string, pixels, labels []byte) {
	must(0, os.WriteFile(filepath.Join(folder, part+"-images-idx3-ubyte.gz"), pixels, 0o666))
	must(0, os.WriteFile(filepath.Join(folder, part+"-labels-idx1-ubyte"), labels, 0o666))
}

func TestReadImages(t *testing.T) {
	want := stripes(3)
	pixels, labels := idx(want.pixels, 3, side, side), idx(want.labels, 3)
	damaged := zipped(pixels)
	damaged[len(damaged)-5]++
	for _, c := range []struct {
		pixels, labels []byte
		complaint      string
	}{
		{zipped(pixels), labels, ""},
		{pixels, zipped(labels), ""},
		{nil, labels, "reading the idx header"},
		{labels, pixels, "reading the idx header"},
		{pixels, pixels, "starts with 00000801, got 00000803"},
		{[]byte("<!doctype html><title>Not found"), labels, "starts with 00000803"},
		{idx(want.pixels, 3, 14, 56), labels, "shape [28 28], got [14 56]"},
		{idx(nil, 0, side, side), labels, "items, got 0"},
		{idx(nil, 1<<32-1, side, side), labels, "got 4294967295"},
		{idx(nil, mostImages, side, side), labels, "cut short"},
		{append(slices.Clone(pixels), 0), labels, "more than the 3 items"},
		{zipped(pixels)[:40], labels, "unexpected EOF"},
		{damaged, labels, "checksum"},
		{pixels, idx([]uint8{0, 1}, 2), "has 2 labels"},
		{pixels, idx([]uint8{0, 10, 1}, 3), "got 10 for image 1"},
	} {
		folder := t.TempDir()
		writePart(folder, "train", c.pixels, c.labels)
		switch got, err := readImages(folder, "train"); {
		case c.complaint == "" && (err != nil || !reflect.DeepEqual(got, want)):
			t.Errorf("got the labels %v and the error %v", got.labels, err)
		case c.complaint != "" && (err == nil || !strings.Contains(err.Error(), c.complaint)):
			t.Errorf("want an error with %q, got %v", c.complaint, err)
		}
	}
	if _, err := readImages(t.TempDir(), "train"); err == nil ||
		!strings.Contains(err.Error(), "dataset-fashion-mnist") {
		t.Errorf("want an error that names the package, got %v", err)
	}
}
