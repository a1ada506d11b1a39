package main

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	side       = 28
	classes    = 10
	mostImages = 1 << 20 // Bounds the memory that a damaged file can claim.
)

// images are grey pictures of side×side pixels, and their classes.
type images struct{ pixels, labels []uint8 }

func (m images) len() int { return len(m.labels) }

func (m images) slice(from, to int) images {
	return images{m.pixels[from*side*side : to*side*side], m.labels[from:to]}
}

// gather replaces m by some images of a set, and reuses its memory.
func (m *images) gather(set images, indices []int) {
	m.pixels, m.labels = m.pixels[:0], m.labels[:0]
	for _, i := range indices {
		m.pixels, m.labels = append(m.pixels, set.slice(i, i+1).pixels...), append(m.labels, set.labels[i])
	}
}

// readImages reads a part of the data set: "train" or "t10k".
func readImages(folder, part string) (m images, err error) {
	pixels, labels := filepath.Join(folder, part+"-images-idx3-ubyte"), filepath.Join(folder, part+"-labels-idx1-ubyte")
	if m.pixels, err = readFile(pixels, side, side); err != nil {
		return m, err
	}
	if m.labels, err = readFile(labels); err != nil {
		return m, err
	}
	if count := len(m.pixels) / (side * side); count != m.len() {
		return m, fmt.Errorf("%s has %d images, and %s has %d labels", pixels, count, labels, m.len())
	}
	if i := slices.IndexFunc(m.labels, func(label uint8) bool { return label >= classes }); i >= 0 {
		return m, fmt.Errorf("%s: want classes below %d, got %d for image %d", labels, classes, m.labels[i], i)
	}
	return m, nil
}

// readFile reads an idx file, whose name may have .gz added.
func readFile(path string, item ...uint32) ([]uint8, error) {
	file, err := os.Open(path + ".gz")
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s.gz; install Debian's package dataset-fashion-mnist, "+
			"or give --data the folder with the four files of Fashion-MNIST", path)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	data, err := readIDX(file, item)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return data, nil
}

// readIDX reads an array of bytes, compressed or not, whose items must have the given sizes.
func readIDX(r io.Reader, item []uint32) (data []uint8, err error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	header := make([]uint32, 2+len(item))
	if err := binary.Read(r, binary.BigEndian, header); err != nil {
		return nil, fmt.Errorf("reading the idx header: %w", err)
	}
	const unsignedBytes = 0x0800
	magic, count, sizes := header[0], header[1], header[2:]
	switch want := uint32(unsignedBytes + 1 + len(item)); {
	case magic != want:
		return nil, fmt.Errorf("want an idx file that starts with %08x, got %08x", want, magic)
	case !slices.Equal(sizes, item):
		return nil, fmt.Errorf("want items of the shape %v, got %v", item, sizes)
	case count == 0 || count > mostImages:
		return nil, fmt.Errorf("want from 1 to %d items, got %d", mostImages, count)
	}
	length := int64(count)
	for _, size := range item {
		length *= int64(size)
	}
	// Asking for a byte more finds a file that is too long, and has gzip verify its checksum.
	switch data, err = io.ReadAll(io.LimitReader(r, length+1)); {
	case err != nil:
		return nil, err
	case int64(len(data)) > length:
		return nil, fmt.Errorf("there is more than the %d items that the header counts", count)
	case int64(len(data)) < length:
		return nil, fmt.Errorf("it is cut short: want %d bytes for %d items, got %d", length, count, len(data))
	}
	return data, nil
}
