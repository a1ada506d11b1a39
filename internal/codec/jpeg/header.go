package jpeg

import (
	"bytes"
	"encoding/binary"
)

// Markers, without the 0xff that comes before each.
const (
	markerBaseline    = 0xc0
	markerSequential  = 0xc1
	markerProgressive = 0xc2
	markerCodes       = 0xc4
	markerRestart     = 0xd0 // The first of eight.
	markerStart       = 0xd8
	markerEnd         = 0xd9
	markerScan        = 0xda
	markerQuant       = 0xdb
	markerLines       = 0xdc
	markerInterval    = 0xdd
	markerJFIF        = 0xe0 // The first of sixteen for applications.
	markerXMP         = 0xe1
	markerAdobe       = 0xee
	markerComment     = 0xfe
)

// zigzag gives the place in a block of each coefficient in a file's order. Runs in a damaged file may pass the end.
var zigzag = [128]uint8{
	0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6, 7, 14,
	21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60,
	61, 54, 47, 55, 62, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63, 63,
}

// frame is what the header says of the whole picture. A unit is the blocks of all components that cover one tile.
type frame struct {
	height, width          int
	components             []component
	progressive            bool
	mostAcross, mostDown   int // The greatest sampling factors.
	unitsAcross, unitsDown int
	jfif, adobe            bool
	adobeTransform         byte
}

// begin reads up to the first scan, and returns its header.
func (d *decoder) begin() ([]byte, error) {
	if !bytes.HasPrefix(d.data, []byte(Magic)) {
		return nil, invalid("the file doesn't begin as one does, but with %q", d.data[:min(len(d.data), 8)])
	}
	d.data = d.data[2:]
	header, err := d.nextScan()
	if err == nil && (header == nil || d.components == nil) {
		err = invalid("the file holds no picture")
	}
	return header, err
}

// findMarker skips to the next marker and returns it, or 0 at the end of the file.
func (d *decoder) findMarker() byte {
	for ; len(d.data) >= 2; d.data = d.data[1:] {
		if d.data[0] == 0xff && d.data[1] != 0 && d.data[1] != 0xff {
			return d.data[1]
		}
	}
	return 0
}

// nextScan reads segments up to a scan and returns its header, or nil at the end of the picture.
func (d *decoder) nextScan() ([]byte, error) {
	for {
		marker := d.findMarker()
		switch {
		case marker == markerEnd:
			return nil, nil
		case marker&^7 == markerRestart || marker == 1:
			d.data = d.data[2:]
			continue
		case marker == 0 || len(d.data) < 4:
			return nil, errCut
		}
		end := 2 + max(int(binary.BigEndian.Uint16(d.data[2:])), 2)
		if end > len(d.data) {
			return nil, errCut
		}
		body := d.data[4:end]
		if d.data = d.data[end:]; marker == markerScan {
			return body, nil
		}
		if err := d.parseSegment(marker, body); err != nil {
			return nil, err
		}
	}
}

func (d *decoder) parseSegment(marker byte, body []byte) error {
	switch {
	case marker >= markerBaseline && marker <= markerProgressive:
		d.progressive = marker == markerProgressive
		return d.parseFrame(body)
	case marker == markerCodes:
		return d.parseCodes(body)
	case marker == markerQuant:
		return d.parseQuant(body)
	case marker == markerInterval && len(body) == 2:
		d.interval = int(binary.BigEndian.Uint16(body))
	case marker == markerJFIF && len(body) >= 14 && string(body[:5]) == "JFIF\x00":
		d.jfif = true
	case marker == markerAdobe && len(body) >= 12 && string(body[:5]) == "Adobe":
		d.adobe, d.adobeTransform = true, body[11]
	case marker&^15 == markerJFIF, marker == markerComment, marker == markerLines:
	case marker&^15 == markerBaseline:
		return invalid("lossless, hierarchical and arithmetic coding (marker %#x) are not supported; "+
			"save the picture as an ordinary JPEG", marker)
	default:
		return invalid("a segment with marker %#x and %d bytes is not valid", marker, len(body))
	}
	return nil
}

func (f *frame) parseFrame(body []byte) error {
	if f.components != nil || len(body) < 6 || len(body) != 6+3*int(body[5]) {
		return invalid("the frame header is repeated or malformed")
	}
	f.height, f.width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	if body[0] != 8 {
		return invalid("samples must have 8 bits, and have %d", body[0])
	}
	if min(f.height, f.width) == 0 || max(f.height, f.width) > longestSide || body[5] == 0 || body[5] > 4 {
		return invalid("a picture can't be %d high and %d wide with %d components", f.height, f.width, body[5])
	}
	for body = body[6:]; len(body) > 0; body = body[3:] {
		c := component{id: body[0], across: int(body[1] >> 4), down: int(body[1] & 15), quantIndex: body[2]}
		if min(c.across, c.down) < 1 || max(c.across, c.down) > 4 || c.quantIndex > 3 {
			return invalid("component %d has the sampling %dx%d and the table %d", c.id, c.across, c.down, c.quantIndex)
		}
		f.components = append(f.components, c)
	}
	f.layOut()
	return nil
}

// longestSide is libjpeg's limit.
const longestSide = 65500

// layOut counts the units and blocks.
func (f *frame) layOut() {
	for _, c := range f.components {
		f.mostAcross, f.mostDown = max(f.mostAcross, c.across), max(f.mostDown, c.down)
	}
	f.unitsAcross, f.unitsDown = ceilDiv(f.width, 8*f.mostAcross), ceilDiv(f.height, 8*f.mostDown)
	for i := range f.components {
		c := &f.components[i]
		c.blocksAcross, c.blocksDown = ceilDiv(f.width*c.across, 8*f.mostAcross), ceilDiv(f.height*c.down, 8*f.mostDown)
		c.blockStride = f.unitsAcross * c.across
	}
}

func (d *decoder) parseQuant(body []byte) error {
	for len(body) > 0 {
		index, size := body[0]&15, 1+min(int(body[0]>>4), 1)
		if index > 3 || len(body) <= 64*size {
			return invalid("quantisation table %d is malformed", index)
		}
		steps := new([64]uint16)
		for i, b := range body[1:][:64*size] {
			at := zigzag[i/size]
			steps[at] = steps[at]<<8 | uint16(b)
		}
		d.quant[index], body = steps, body[1+64*size:]
	}
	return nil
}

func (d *decoder) parseCodes(body []byte) error {
	for len(body) > 0 {
		class, index, symbols := body[0]>>4, body[0]&15, 0
		if class > 1 || index > 3 || len(body) < 17 {
			return invalid("Huffman table %#x is malformed", body[0])
		}
		for _, count := range body[1:17] {
			symbols += int(count)
		}
		if symbols > min(256, len(body)-17) {
			return invalid("Huffman table %#x can't have %d symbols", body[0], symbols)
		}
		d.codes[class][index] = &code{[16]byte(body[1:]), string(body[17:][:symbols])}
		body = body[17+symbols:]
	}
	return nil
}
