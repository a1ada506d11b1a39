package parse

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// parser reads batches of Examples or SequenceExamples. It first finds and counts the wanted features of every
// record, in parallel, and can then decode each column straight into outputs of the right size.
type parser struct {
	columns             []column
	featureSlots, lists map[string]int
	isDense             []bool // By feature slot.
	scanRange           func(c *ops.Call, lo, hi int)

	// Scratch memory. The first two have all the records of slot 0, then of slot 1, and so on.
	features  []feature
	sequences []sequence
	malformed []bool
	steps     []feature
	ends      []int
}

// sequence is a FeatureList message.
type sequence struct {
	message string
	present bool
}

func newParser(columns []column) *parser {
	p := &parser{columns: columns, featureSlots: map[string]int{}, lists: map[string]int{}}
	for i := range columns {
		c, slots := &columns[i], p.featureSlots
		if c.sequence {
			slots = p.lists
		}
		if _, ok := slots[c.key]; !ok {
			slots[c.key] = len(slots)
		}
		c.slot = slots[c.key]
	}
	p.isDense = make([]bool, len(p.featureSlots))
	for _, c := range columns {
		if c.layout == denseLayout && !c.sequence {
			p.isDense[c.slot] = true
		}
	}
	p.scanRange = func(c *ops.Call, lo, hi int) {
		records := texts(c.In[0])
		for i := lo; i < hi; i++ {
			p.malformed[i] = !p.scan(records, i)
		}
	}
	return p
}

func resized[T any](list []T, n int) []T { return slices.Grow(list[:0], n)[:n] }

func (p *parser) run(c *ops.Call) error {
	records, size := texts(c.In[0]), 0
	for _, record := range records {
		size += len(record)
	}
	p.features = resized(p.features, len(p.featureSlots)*len(records))
	p.sequences = resized(p.sequences, len(p.lists)*len(records))
	p.malformed = resized(p.malformed, len(records))
	defer p.forget()
	c.For(len(records), 4*size/max(len(records), 1), p.scanRange)
	if i := slices.Index(p.malformed, true); i >= 0 {
		return ops.Invalidf("record %d is not a serialised tf.train.Example or SequenceExample: %.24q", i, records[i])
	}
	for i := range p.columns {
		column := &p.columns[i]
		found, err := p.collect(column, len(records))
		if err == nil {
			err = found.write(c, column)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forget readies the scratch memory for the next run, and lets go of the records.
func (p *parser) forget() {
	clear(p.features)
	clear(p.sequences)
	clear(p.steps[:cap(p.steps)])
}

// scan notes the wanted features of record i. Of those with one key the last counts, so records can be concatenated.
// For a dense feature, that is the last that has a kind.
func (p *parser) scan(records []string, i int) bool {
	record, ok := fields{rest: records[i]}, true
	for ok && record.next() {
		switch {
		case record.tag == firstBytes:
			ok = entries(record.value, func(key, value string) (ok bool) {
				slot, wanted := p.featureSlots[key]
				if !wanted || value == "" && p.isDense[slot] {
					return true
				}
				p.features[slot*len(records)+i], ok = readFeature(value)
				return ok
			})
		case record.tag == secondBytes && len(p.lists) > 0:
			ok = entries(record.value, func(key, value string) bool {
				if slot, wanted := p.lists[key]; wanted {
					p.sequences[slot*len(records)+i] = sequence{value, true}
				}
				return true
			})
		}
	}
	return ok && !record.broken
}

// collect returns a column's features, and checks their dtype.
func (p *parser) collect(c *column, records int) (cells, error) {
	found := cells{records: records}
	if c.sequence {
		p.steps, p.ends = p.steps[:0], p.ends[:0]
		for i, s := range p.sequences[c.slot*records:][:records] {
			if !s.present && c.layout == denseLayout && !c.optional {
				return found, ops.Invalidf("record %d lacks the feature list %q, which is required", i, c.key)
			}
			if !p.appendSteps(s.message) {
				return found, ops.Invalidf("record %d: the feature list %q is malformed", i, c.key)
			}
			p.ends = append(p.ends, len(p.steps))
		}
		found.features, found.ends = p.steps, p.ends
	} else {
		found.features = p.features[c.slot*records:][:records]
	}
	for i := range found.features {
		f := &found.features[i]
		if f.dtype != c.dtype && f.dtype != dense.Invalid {
			return found, found.faultf(c, i, "must be of %v, and is of %v", c.dtype, f.dtype)
		}
		found.total, found.widest = found.total+f.count, max(found.widest, f.count)
	}
	return found, nil
}

func (p *parser) appendSteps(message string) bool {
	list := fields{rest: message}
	for list.next() {
		step, ok := readFeature(list.value)
		if !ok || list.tag != firstBytes {
			return false
		}
		p.steps = append(p.steps, step)
	}
	return !list.broken
}
