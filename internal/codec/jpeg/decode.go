// Package jpeg reads and writes JPEG files (ITU-T T.81) with TensorFlow's results, bit for bit.
//
// The standard leaves the rounding of the cosine transform, of chroma interpolation and of colour conversion open,
// and decoders differ by tens of levels at sharp edges. This package rounds as libjpeg-turbo does on x86-64, which is
// what TensorFlow calls. It takes 8-bit, Huffman-coded files, sequential or progressive.
package jpeg

//go:generate go run -C ../../../tools ./asmgen/jpeg -dir ../internal/codec/jpeg

import (
	"errors"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

// Magic begins every JPEG file.
const Magic = "\xff\xd8\xff"

// Options are DecodeJpeg's attributes. The zero value has its defaults.
type Options struct {
	Channels int  // 1, 3, or 0 for what suits the file.
	Shrink   int  // How often the size is halved, from 0 to 3.
	Accurate bool // Use the slower cosine transform.
	Blocky   bool // Repeat chroma samples, rather than interpolate between them.
	// Recover accepts a file that ends early. What it lacks is grey, or coarse if the file is progressive.
	Recover bool
	// MayLack is the fraction of rows that a sequential file may otherwise lack. They are black.
	MayLack float32
	Crop    *Window // In pixels of the shrunk picture.
	Limits  limits.Limits
}

// Window is a rectangle of pixels.
type Window struct{ Top, Left, Height, Width int }

// mostSamples is TensorFlow's limit on a picture.
const mostSamples = 1<<29 - 1

var errCut = invalid("the file ends early")

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, "JPEG: "+format, args...)
}

// decoder is the state of one file's decoding.
type decoder struct {
	Options
	frame
	data     []byte // What is still to be read.
	quant    [4]*[64]uint16
	codes    [2][4]*code // For DC and AC coefficients.
	interval int         // The units between restart markers, or 0.
	scans    int
	// wholeRows counts the rows of units that came before the file was cut.
	wholeRows int
	*memory
}

// memory is what one decoding leaves to the next.
type memory struct {
	bits   bitReader
	tables [2][4]table
	planes [4][]byte
	blocks [4][]block
	rows   []byte
}

var memories = sync.Pool{New: func() any { return new(memory) }}

func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// Measure returns a picture's height, width and number of stored components.
func Measure(data []byte) (dense.Shape, error) {
	d := decoder{data: data}
	if _, err := d.begin(); err != nil {
		return nil, err
	}
	return dense.Shape{d.height, d.width, len(d.components)}, nil
}

// Decode returns a picture as uint8 [height,width,channels].
func Decode(data []byte, o Options) (*dense.Tensor, error) {
	d := &decoder{Options: o, data: data}
	header, err := d.begin()
	if err != nil {
		return nil, err
	}
	d.memory = memories.Get().(*memory)
	defer memories.Put(d.memory)
	window, err := d.prepare()
	if err != nil {
		return nil, err
	}
	rows := window.Height
	switch err := d.readScans(header); {
	case err == nil, errors.Is(err, errCut) && d.Recover:
	case errors.Is(err, errCut) && !d.progressive && d.scans == 1:
		rows = min(max(d.rowsBeforeCut()-window.Top, 0), rows)
		if rows == window.Height && d.Crop == nil || float32(rows)/float32(window.Height) < 1-d.MayLack {
			return nil, err
		}
	default:
		return nil, err
	}
	d.finishPlanes()
	picture, err := dense.New(dense.Uint8, dense.Shape{window.Height, window.Width, d.Channels})
	if err != nil {
		return nil, err
	}
	window.Height = rows
	d.paint(picture.Bytes(), window)
	return picture, nil
}

// readScans decodes the scan with the given header, and those that follow.
func (d *decoder) readScans(header []byte) error {
	// Real files have about ten. Each costs a pass over the picture, however short it is.
	const mostScans = 500
	for header != nil {
		if d.scans++; d.scans > mostScans {
			return invalid("there are more than %d scans", mostScans)
		}
		s, err := d.parseScan(header)
		if err != nil {
			return err
		}
		if err := d.decodeScan(s); err != nil {
			return err
		}
		if header, err = d.nextScan(); err != nil {
			return err
		}
	}
	return nil
}

// prepare settles the sizes, checks them, and makes room. It returns the window of pixels that is wanted.
func (d *decoder) prepare() (Window, error) {
	if d.Channels == 0 {
		d.Channels = min(len(d.components), 3)
	}
	if d.Channels != 1 && d.Channels != 3 || d.Channels == 1 && len(d.components) == 4 || len(d.components) == 2 {
		return Window{}, invalid("a picture of %d components can't be decoded to %d channels", len(d.components),
			d.Channels)
	}
	if err := d.checkSize(); err != nil {
		return Window{}, err
	}
	whole := Window{Height: ceilDiv(d.height, 1<<d.Shrink), Width: ceilDiv(d.width, 1<<d.Shrink)}
	window := whole
	if d.Crop != nil {
		window = *d.Crop
	}
	if min(window.Top, window.Left) < 0 || min(window.Height, window.Width) < 1 ||
		window.Height > whole.Height-window.Top || window.Width > whole.Width-window.Left {
		return window, invalid("the crop window %+v is not inside the picture, which is %d high and %d wide", window,
			whole.Height, whole.Width)
	}
	for i := range d.components {
		if err := d.prepareComponent(i); err != nil {
			return window, err
		}
	}
	return window, nil
}

// checkSize refuses a picture that is too large, or whose blocks the file can't hold at one bit for each.
func (d *decoder) checkSize() error {
	blocks := 0
	for _, c := range d.components {
		blocks += c.blocksAcross * c.blocksDown
	}
	if dense.MulSizes(ceilDiv(d.height, 1<<d.Shrink)*len(d.components), ceilDiv(d.width, 1<<d.Shrink)) > mostSamples {
		return invalid("a picture %d high and %d wide is too large", d.height, d.width)
	}
	bitsPerBlock := 1.0
	if d.Recover || d.MayLack > 0 {
		bitsPerBlock = 1.0 / 64
	}
	if float64(blocks)*bitsPerBlock > 8*float64(len(d.data)) {
		return invalid("%d bytes can't hold a picture %d high and %d wide", len(d.data), d.height, d.width)
	}
	return d.Limits.CheckMemory("decoding the picture", dense.SizeOf(dense.Int16, dense.Shape{blocks, 2, 64}))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
