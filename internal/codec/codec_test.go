package codec

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"testing"

	"github.com/tenon-ml/tenon/internal/codec/bmp"
	"github.com/tenon-ml/tenon/internal/codec/gif"
	"github.com/tenon-ml/tenon/internal/codec/jpeg"
	"github.com/tenon-ml/tenon/internal/codec/png"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

var small = limits.Limits{Memory: 8 << 20}

// fuzz requires a picture or a refusal of any data, with any options. The sample files are its seeds.
func fuzz(f *testing.F, pattern string, decode func(data []byte, options int) (*dense.Tensor, error)) {
	files, err := zip.OpenReader("../../testdata/images/cases.zip")
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = files.Close() })
	names, err := fs.Glob(files, pattern)
	if err != nil || len(names) == 0 {
		f.Fatal(names, err)
	}
	for i, name := range names {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, uint16(37*i))
		f.Add(data[:len(data)*3/4], uint16(41*i))
	}
	f.Fuzz(func(t *testing.T, data []byte, options uint16) {
		var picture *dense.Tensor
		var err error
		fuzztest.Check(t, fuzztest.Budget(0)+16*len(data), func() error {
			picture, err = decode(data, int(options))
			return err
		})
		code := status.CodeOf(err)
		refused := code == status.InvalidArgument || code == status.ResourceExhausted
		if (picture == nil) != refused || err != nil && !refused {
			t.Errorf("got %v and %v", picture, err)
		}
	})
}

func FuzzJPEG(f *testing.F) {
	fuzz(f, "*.jpg", func(data []byte, bits int) (*dense.Tensor, error) {
		o := jpeg.Options{
			Channels: bits & 3, Shrink: bits >> 2 & 3, Accurate: bits&16 != 0, Blocky: bits&32 != 0,
			Recover: bits&64 != 0, MayLack: float32(bits >> 7 & 1), Limits: small,
		}
		if corner := bits >> 10; bits&256 != 0 {
			o.Crop = &jpeg.Window{Top: corner / 3, Left: corner, Height: 1 + corner%5, Width: 1 + corner%7}
		}
		return jpeg.Decode(data, o)
	})
}

// FuzzLossless covers PNG, GIF and BMP.
func FuzzLossless(f *testing.F) {
	fuzz(f, "*.[pgb][nim][gfp]", func(data []byte, bits int) (*dense.Tensor, error) {
		switch {
		case bytes.HasPrefix(data, []byte(gif.Magic)):
			return gif.Decode(data, bits%2 == 0, small)
		case bytes.HasPrefix(data, []byte(bmp.Magic)):
			return bmp.Decode(data, []int{0, 3, 4}[bits%3])
		}
		return png.Decode(withChecksums(data), bits%5, []dense.DType{dense.Uint8, dense.Uint16}[bits%2], small)
	})
}

// withChecksums mends those of a PNG file's chunks, which would otherwise stop every mutation.
func withChecksums(data []byte) []byte {
	data = bytes.Clone(data)
	for at := len(png.Magic); at+12 <= len(data); {
		size := binary.BigEndian.Uint32(data[at:])
		if uint64(size) > uint64(len(data)-at-12) {
			break
		}
		end := at + 8 + int(size)
		binary.BigEndian.PutUint32(data[end:], crc32.ChecksumIEEE(data[at+4:end]))
		at = end + 4
	}
	return data
}
