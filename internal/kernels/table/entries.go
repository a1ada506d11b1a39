package table

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// column is a growing list of rows of one shape.
type column struct {
	data  *dense.Tensor
	shape dense.Shape
	width int
}

func newColumn(dtype dense.DType, shape dense.Shape) column {
	data, _ := dense.New(dtype, dense.Shape{0}) // An empty tensor always fits.
	return column{data, shape, shape.Len()}
}

// reserve makes room for a number of rows.
func (c *column) reserve(rows int) error {
	need := dense.MulSizes(rows, c.width)
	if need <= c.data.Len() {
		return nil
	}
	grown, err := dense.New(c.data.DType(), dense.Shape{max(need, 2*c.data.Len())})
	if err == nil {
		dense.Copy(grown, 0, c.data, 0, c.data.Len())
		c.data = grown
	}
	return err
}

// set copies row i of source. A string is copied too, since it may be a small part of a large request.
func (c *column) set(row int, source *dense.Tensor, i int) {
	dense.Copy(c.data, row*c.width, source, i*c.width, c.width)
	if c.data.DType() == dense.String {
		texts := dense.Data[string](c.data)[row*c.width:][:c.width]
		for j, text := range texts {
			texts[j] = strings.Clone(text)
		}
	}
}

// entries are a table's keys and values, in the order of insertion unless some were removed.
type entries struct {
	keys, values column
	len          int
	numbers      map[int64]int  // One more than the row of each key, if keys are single integers.
	texts        map[string]int // Otherwise the same by each key's text.
	buckets      int            // How many buckets the entries were imported from.
}

func (t *table) newEntries(expected int) *entries {
	e := &entries{keys: newColumn(t.key, t.keyShape), values: newColumn(t.value, t.valueShape)}
	if t.key != dense.String && e.keys.width == 1 {
		e.numbers = make(map[int64]int, expected)
	} else {
		e.texts = make(map[string]int, expected)
	}
	return e
}

// text returns a string that stands for key i alone.
func (e *entries) text(keys *dense.Tensor, i int) string {
	if e.keys.width == 1 {
		return dense.Data[string](keys)[i]
	}
	if keys.DType() != dense.String {
		size := e.keys.width * keys.DType().Size()
		return string(keys.Bytes()[i*size:][:size])
	}
	var joined []byte
	for _, part := range dense.Data[string](keys)[i*e.keys.width:][:e.keys.width] {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	return string(joined)
}

func number(keys *dense.Tensor, i int) int64 {
	if keys.DType() == dense.Int32 {
		return int64(dense.Data[int32](keys)[i])
	}
	return dense.Data[int64](keys)[i]
}

// locate sets rows to the rows of the keys from first on, with -1 for each that is absent.
func (e *entries) locate(rows []int, keys *dense.Tensor, first int) {
	switch {
	case e.keys.width > 1:
		for i := range rows {
			rows[i] = e.texts[e.text(keys, first+i)] - 1
		}
	case keys.DType() == dense.String:
		for i, key := range dense.Data[string](keys)[first:][:len(rows)] {
			rows[i] = e.texts[key] - 1
		}
	case keys.DType() == dense.Int64:
		locateNumbers(rows, e.numbers, dense.Data[int64](keys)[first:])
	default:
		locateNumbers(rows, e.numbers, dense.Data[int32](keys)[first:])
	}
}

func locateNumbers[K dense.Index](rows []int, index map[int64]int, keys []K) {
	for i, key := range keys[:len(rows)] {
		rows[i] = index[int64(key)] - 1
	}
}

// row returns the row of key i, or -1.
func (e *entries) row(keys *dense.Tensor, i int) int {
	var rows [1]int
	e.locate(rows[:], keys, i)
	return rows[0]
}

// index records where a stored key is. The maps count from 1, so that their zero value means absence.
func (e *entries) index(row int) {
	if e.numbers != nil {
		e.numbers[number(e.keys.data, row)] = row + 1
	} else {
		e.texts[e.text(e.keys.data, row)] = row + 1
	}
}

// put adds pair i, or replaces the value of its key.
func (e *entries) put(keys, values *dense.Tensor, i int) error {
	row := e.row(keys, i)
	if row < 0 {
		row = e.len
		if err := e.keys.reserve(row + 1); err != nil {
			return err
		}
		if err := e.values.reserve(row + 1); err != nil {
			return err
		}
		e.len++
		e.keys.set(row, keys, i)
		e.index(row)
	}
	e.values.set(row, values, i)
	return nil
}

// delete removes key i, if it is there, and moves the last entry into its row.
func (e *entries) delete(keys *dense.Tensor, i int) {
	row := e.row(keys, i)
	if row < 0 {
		return
	}
	if e.numbers != nil {
		delete(e.numbers, number(keys, i))
	} else {
		delete(e.texts, e.text(keys, i))
	}
	if e.len--; row < e.len {
		e.keys.set(row, e.keys.data, e.len)
		e.values.set(row, e.values.data, e.len)
		e.index(row)
	}
}

// sameRow reports whether row i of a is row j of b.
func sameRow(a *dense.Tensor, i int, b *dense.Tensor, j, width int) bool {
	shape := [1]int{width}
	left, right := a.Section(i*width, shape[:]), b.Section(j*width, shape[:])
	return dense.Identical(&left, &right)
}

// describe shows a scalar key in a message.
func describe(keys *dense.Tensor, i int) string {
	if keys.DType() == dense.String {
		return strconv.Quote(dense.Data[string](keys)[i])
	}
	return strconv.FormatInt(number(keys, i), 10)
}
