package parse

import (
	"errors"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/numeral"
	"github.com/tenon-ml/tenon/internal/ops"
)

// dialect is a kind of CSV.
type dialect struct {
	delimiter byte
	quotes    bool
	missing   string
	selected  []int // The columns to keep, in rising order, or none for all.
}

func decodeCSV(n *ops.Node) ops.Kernel {
	d := &dialect{quotes: n.Bool("use_quote_delim"), missing: n.String("na_value"), selected: n.Ints("select_cols")}
	if delimiter := n.String("field_delim"); len(delimiter) == 1 {
		d.delimiter = delimiter[0]
	} else {
		n.Invalidf("field_delim must be one byte, and is %q", delimiter)
	}
	for i, column := range d.selected {
		if len(d.selected) != len(n.Out) || column < 0 || i > 0 && column <= d.selected[i-1] {
			n.Invalidf("select_cols must list %d columns in rising order, and is %v", len(n.Out), d.selected)
		}
	}
	setters := make([]numeral.Setter, len(n.Out))
	for i, dtype := range n.Out {
		setters[i] = numeral.SetterFor(dtype)
	}
	return ops.Kernel{Shape: csvShape, Run: func(c *ops.Call) (err error) {
		cells := make([]string, 0, len(setters))
		for i, record := range texts(c.In[0]) {
			if cells, err = d.split(cells[:0], record); err != nil {
				return ops.Invalidf("record %d: %v", i, err)
			}
			if len(cells) != len(setters) {
				return ops.Invalidf("record %d needs %d fields, and has %d", i, len(setters), len(cells))
			}
			for j, cell := range cells {
				switch {
				case cell != "" && cell != d.missing:
					if !setters[j](c.Out[j], i, cell) {
						return ops.Invalidf("record %d: field %d, %.40q, is not a valid %v", i, j, cell, n.Out[j])
					}
				case c.In[j+1].Len() == 0:
					return ops.Invalidf("record %d: field %d is missing, and has no default", i, j)
				default:
					dense.Copy(c.Out[j], i, c.In[j+1], 0, 1)
				}
			}
		}
		return nil
	}}
}

func csvShape(s *ops.Shapes) error {
	for i := range s.NumOut() {
		if defaults := s.In(i + 1); len(defaults) > 1 || defaults.Len() > 1 {
			return ops.Invalidf("the default of field %d must be one value or none, and has the shape %v", i, defaults)
		}
		s.Set(i, s.In(0))
	}
	return nil
}

// split appends the selected fields of a record. It reads no further than the last of them.
func (d *dialect) split(cells []string, record string) ([]string, error) {
	for column, more := 0, record != ""; more; column++ {
		cut := d.cutPlain
		if d.quotes && strings.HasPrefix(record, `"`) {
			cut = d.cutQuoted
		}
		cell, size, err := cut(record)
		if err != nil {
			return nil, err
		}
		if more = size < len(record); more {
			record = record[size+1:]
		}
		if len(d.selected) == 0 || d.selected[len(cells)] == column {
			if cells = append(cells, cell); len(cells) == len(d.selected) {
				break
			}
		}
	}
	return cells, nil
}

// cutPlain returns the first field of a record, and its size there.
func (d *dialect) cutPlain(record string) (cell string, size int, err error) {
	for ; size < len(record) && record[size] != d.delimiter; size++ {
		if c := record[size]; c == '\n' || c == '\r' || c == '"' && d.quotes {
			return "", 0, errors.New("a field must be quoted to have a quote or a line break")
		}
	}
	return record[:size], size, nil
}

func (d *dialect) cutQuoted(record string) (cell string, size int, err error) {
	for size = 1; ; size++ {
		quote := strings.IndexByte(record[size:], '"')
		if quote < 0 {
			return "", 0, errors.New("a quoted field has no closing quote")
		}
		switch size += quote + 1; {
		case size == len(record) || record[size] == d.delimiter:
			return strings.ReplaceAll(record[1:size-1], `""`, `"`), size, nil
		case record[size] != '"':
			return "", 0, errors.New("a quote within a quoted field must be doubled")
		}
	}
}
