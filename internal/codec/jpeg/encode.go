package jpeg

import (
	"encoding/binary"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Settings are EncodeJpeg's attributes.
type Settings struct {
	Quality     int // From 0 to 100.
	Progressive bool
	Optimise    bool // Fit the Huffman codes to the picture, as progressive files always do.
	FullChroma  bool // Keep chroma for every pixel, rather than for every two by two.
	PerCm       bool // The densities are not per inch.
	XDensity    uint16
	YDensity    uint16
	XMP         string
}

// The quantisation tables of the standard's annex K, for luminance and chrominance.
var usualSteps = [2][64]uint8{{
	16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55, 14, 13, 16, 24, 40, 57, 69, 56,
	14, 17, 22, 29, 51, 87, 80, 62, 18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113, 92,
	49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
}, {
	17, 18, 24, 47, 99, 99, 99, 99, 18, 21, 26, 66, 99, 99, 99, 99, 24, 26, 56, 99, 99, 99, 99, 99,
	47, 66, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
}}

func stepsFor(index byte, quality int) (steps block) {
	percent := 200 - 2*quality
	if quality < 50 {
		percent = 5000 / max(quality, 1)
	}
	for i, step := range usualSteps[index] {
		steps[i] = int16(min(max((int(step)*percent+50)/100, 1), 255))
	}
	return steps
}

// progression is libjpeg's order of scans. Those of DC coefficients hold every component.
var progression = [...]struct {
	component int
	band
}{
	{0, band{0, 0, 1, false}}, {0, band{1, 5, 2, false}}, {2, band{1, 63, 1, false}}, {1, band{1, 63, 1, false}},
	{0, band{6, 63, 2, false}}, {0, band{1, 63, 1, true}}, {0, band{0, 0, 0, true}}, {2, band{1, 63, 0, true}},
	{1, band{1, 63, 0, true}}, {0, band{1, 63, 0, true}},
}

const xmpPrefix = "http://ns.adobe.com/xap/1.0/\x00"

// Encode returns the file of a uint8 picture [height,width,channels], with 1 or 3 channels.
func Encode(picture *dense.Tensor, o Settings) ([]byte, error) {
	const longestSegment = 0xffff - 2
	shape := picture.Shape()
	if shape.Len() == 0 || max(shape[0], shape[1]) > longestSide || shape[2] != 1 && shape[2] != 3 {
		return nil, invalid("a picture must have 1 or 3 channels and sides from 1 to %d, and has the shape %v",
			longestSide, shape)
	}
	if len(o.XMP) > longestSegment-len(xmpPrefix) {
		return nil, invalid("the metadata has %d bytes, and the most is %d", len(o.XMP), longestSegment-len(xmpPrefix))
	}
	f := &frame{height: shape[0], width: shape[1], progressive: o.Progressive, components: make([]component, shape[2])}
	var all []*component
	for i := range f.components {
		index := byte(min(i, 1))
		f.components[i] = component{
			id: byte(i + 1), quantIndex: index, across: 1, down: 1, steps: stepsFor(index, o.Quality),
		}
		all = append(all, &f.components[i])
	}
	if len(all) == 3 && !o.FullChroma {
		all[0].across, all[0].down = 2, 2
	}
	f.layOut()
	for i := range all {
		f.analyse(i, picture.Bytes())
	}
	w := &writer{data: []byte{0xff, markerStart}}
	w.writeHeader(f, o)
	if !o.Progressive {
		w.writeScan(f.newScan(band{last: 63}, all...), o.Optimise)
	}
	for _, p := range progression {
		switch {
		case !o.Progressive || p.component >= len(all):
		case p.first == 0:
			w.writeScan(f.newScan(p.band, all...), true)
		default:
			w.writeScan(f.newScan(p.band, all[p.component]), true)
		}
	}
	return append(w.data, 0xff, markerEnd), nil
}

func (w *writer) segment(marker byte, body []byte) {
	w.data = append(binary.BigEndian.AppendUint16(append(w.data, 0xff, marker), uint16(len(body)+2)), body...)
}

func appendPair(data []byte, a, b uint16) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(data, a), b)
}

func (w *writer) writeHeader(f *frame, o Settings) {
	jfif := "JFIF\x00\x01\x01\x01" // Version 1.01, in inches.
	if o.PerCm {
		jfif = "JFIF\x00\x01\x01\x02"
	}
	w.segment(markerJFIF, append(appendPair([]byte(jfif), o.XDensity, o.YDensity), 0, 0))
	if o.XMP != "" {
		w.segment(markerXMP, []byte(xmpPrefix+o.XMP))
	}
	header := append(appendPair([]byte{8}, uint16(f.height), uint16(f.width)), byte(len(f.components)))
	for i, c := range f.components {
		header = append(header, c.id, byte(c.across<<4|c.down), c.quantIndex)
		if i == int(c.quantIndex) {
			steps := []byte{c.quantIndex}
			for _, at := range zigzag[:64] {
				steps = append(steps, byte(c.steps[at]))
			}
			w.segment(markerQuant, steps)
		}
	}
	if f.progressive {
		w.segment(markerProgressive, header)
	} else {
		w.segment(markerBaseline, header)
	}
}

// writeScan writes a scan with its codes. To fit those, it first goes through the scan and only counts.
func (w *writer) writeScan(s *scan, fit bool) {
	if w.books = [2][2]book{}; fit {
		w.counting = true
		w.encodeScan(s)
		w.counting = false
	}
	header := []byte{byte(len(s.members))}
	for _, m := range s.members {
		var indices byte
		for class, used := range [2]bool{classDC: s.first == 0 && !s.refines, classAC: s.last > 0} {
			if used {
				w.define(class, m.quantIndex, fit)
				indices |= m.quantIndex << (4 - 4*class)
			}
		}
		header = append(header, m.id, indices)
	}
	bits := byte(s.low)
	if s.refines {
		bits |= (bits + 1) << 4
	}
	w.segment(markerScan, append(header, byte(s.first), byte(s.last), bits))
	w.encodeScan(s)
}

// define writes a code, unless the scan has it already.
func (w *writer) define(class int, index byte, fit bool) {
	b := &w.books[class][index]
	if b.defined {
		return
	}
	c := usualCode(class, int(index))
	if fit {
		c = fitCode(&b.counts)
	}
	b.defined = true
	for symbol, word := range c.words() {
		b.words[symbol] = word
	}
	w.segment(markerCodes, append(append([]byte{byte(class)<<4 | index}, c.counts[:]...), c.symbols...))
}
