package jpeg

import "slices"

// band is what a scan holds of each block: the coefficients from first to last, without their low bits.
type band struct {
	first, last int
	low         uint // How many bits are left out.
	refines     bool // An earlier scan gave all but the lowest of the others.
}

// member is a component's part in a scan.
type member struct {
	*component
	across, down int // Its blocks in each unit of the scan.
	dc, ac       *table
	previous     int16 // The last DC coefficient.
}

// scan is one pass over the picture. If it has one member, its units are single blocks.
type scan struct {
	band
	members                []member
	unitsAcross, unitsDown int
	emptyBlocks            int // How many more blocks have no new coefficients in the band.
}

func (f *frame) newScan(b band, components ...*component) *scan {
	s := &scan{band: b, unitsAcross: f.unitsAcross, unitsDown: f.unitsDown}
	for _, c := range components {
		s.members = append(s.members, member{component: c, across: c.across, down: c.down})
	}
	if m := &s.members[0]; len(components) == 1 {
		m.across, m.down, s.unitsAcross, s.unitsDown = 1, 1, m.blocksAcross, m.blocksDown
	}
	return s
}

func (d *decoder) parseScan(header []byte) (*scan, error) {
	if len(header) < 6 || len(header) != 4+2*int(header[0]) {
		return nil, invalid("the header of scan %d is malformed", d.scans)
	}
	var components []*component
	for at := 1; at < len(header)-3; at += 2 {
		found := len(components)
		for i := range d.components {
			if c := &d.components[i]; c.id == header[at] && !slices.Contains(components, c) {
				components = append(components, c)
				break
			}
		}
		if len(components) == found {
			return nil, invalid("scan %d names component %d, which the frame lacks", d.scans, header[at])
		}
	}
	b := band{last: 63}
	if tail := header[len(header)-3:]; d.progressive {
		high := uint(tail[2] >> 4)
		b = band{int(tail[0]), int(tail[1]), uint(tail[2] & 15), high != 0}
		if b.first > b.last || b.last > 63 || b.first == 0 && b.last != 0 || b.first > 0 && len(components) > 1 ||
			b.low > 13 || b.refines && high != b.low+1 {
			return nil, invalid("scan %d can't hold the band %+v of %d components", d.scans, b, len(components))
		}
	}
	s := d.newScan(b, components...)
	for i := range s.members {
		if err := d.equip(&s.members[i], b, header[2+2*i]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// equip gives a member the tables that it needs for a band.
func (d *decoder) equip(m *member, b band, indices byte) (err error) {
	if !m.begun {
		if d.quant[m.quantIndex] == nil {
			return invalid("quantisation table %d is missing", m.quantIndex)
		}
		m.setSteps(d.quant[m.quantIndex])
	}
	if b.first == 0 && !b.refines {
		m.dc, err = d.table(classDC, int(indices>>4))
	}
	if b.last > 0 && err == nil {
		m.ac, err = d.table(classAC, int(indices&15))
	}
	return err
}

func (d *decoder) table(class, index int) (*table, error) {
	if index < 2 && d.codes[class][index] == nil {
		d.codes[class][index] = usualCode(class, index)
	}
	if index > 3 || d.codes[class][index] == nil {
		return nil, invalid("Huffman table %d is missing", index)
	}
	t := &d.tables[class][index]
	return t, t.build(d.codes[class][index], class)
}

// decodeScan reads a scan. As in libjpeg, damage is no error: units for which the data has run out are left empty,
// up to the next restart marker.
func (d *decoder) decodeScan(s *scan) error {
	d.data = d.bits.load(d.data)
	left, restarts := d.interval, 0
	var cut error
	for y := range s.unitsDown {
		for x := range s.unitsAcross {
			if d.interval > 0 {
				if left == 0 {
					d.restart(s, restarts)
					left, restarts = d.interval, restarts+1
				}
				left--
			}
			d.decodeUnit(s, y, x)
		}
		// libjpeg reads ahead, and so meets the end of the file a little early.
		if len(d.data) < 2 && d.bits.at+32 > d.bits.end {
			cut = errCut
		} else if cut == nil {
			d.wholeRows = (y + 1) * s.members[0].down / s.members[0].component.down
		}
	}
	return cut
}

// restart moves past the restart marker with the given count. If one of the next two comes in its place, or another
// kind of marker, the interval is taken to be lost. One of the previous two is skipped.
func (d *decoder) restart(s *scan, count int) {
	s.emptyBlocks = 0
	for i := range s.members {
		s.members[i].previous = 0
	}
	for {
		marker := d.findMarker()
		isRestart, ahead := marker&^7 == markerRestart, (int(marker)-count)&7
		switch {
		case marker != 0 && marker < markerBaseline, isRestart && ahead >= 6:
			d.data = d.data[2:]
		case !isRestart, ahead == 1, ahead == 2:
			if !d.bits.overrun() {
				d.bits.load(nil)
			}
			return
		default:
			d.data = d.bits.load(d.data[2:])
			return
		}
	}
}

func (d *decoder) decodeUnit(s *scan, unitRow, unitCol int) {
	r := &d.bits
	lost := r.overrun()
	for i := range s.members {
		m := &s.members[i]
		for row := unitRow * m.down; row < (unitRow+1)*m.down; row++ {
			for col := unitCol * m.across; col < (unitCol+1)*m.across; col++ {
				r.overrun()
				if d.progressive {
					if !lost {
						s.progress(r, m, &m.blocks[row*m.blockStride+col])
					}
					continue
				}
				var b block
				if !lost {
					r.sequential(&b, m.dc, m.ac)
					m.previous += b[0]
					b[0] = m.previous
				}
				m.render(&b, row, col)
			}
		}
	}
}
