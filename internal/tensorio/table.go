package tensorio

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// table is delimited text, with an example in each row.
type table struct {
	*Reader
	delimiter byte
	header    row   // Without cells if there is none.
	rows      []row // At first all of them, and in the end only the examples.
	width     int
}

// binding says which columns fill an input.
type binding struct {
	input   Input
	columns []int
}

func (r *Reader) readTable(data []byte) (Tensors, error) {
	t, err := r.splitTable(unixLines(data))
	if err != nil {
		return nil, err
	}
	bindings, err := t.bindByName()
	if err == nil && bindings == nil {
		bindings, err = t.bindWhole()
	}
	if err != nil {
		return nil, err
	}
	decimalComma, err := t.usesDecimalComma(bindings)
	if err != nil {
		return nil, err
	}
	tensors := Tensors{}
	for _, b := range bindings {
		if tensors[b.input.Key], err = t.fill(b, decimalComma); err != nil {
			return nil, err
		}
	}
	return tensors, nil
}

func (r *Reader) splitTable(text string) (*table, error) {
	t := &table{Reader: r}
	if first, _, _ := strings.Cut(text, "\n"); len(first) == len("sep=;") && strings.HasPrefix(first, "sep=") {
		t.delimiter, text = first[len("sep=")], text[len(first):] // Excel's way to name the delimiter.
	} else {
		t.delimiter = r.chooseDelimiter(text)
	}
	rows, err := splitRows(strings.TrimSuffix(text, "\x1a"), t.delimiter, -1)
	if err != nil {
		return nil, err
	}
	// In one column, a last line of `""` is an empty cell, and not a spreadsheet's spare row.
	for n := len(rows); n > 0 && rows[n-1].filled() == 0 && !slices.Equal(rows[n-1].cells, []string{""}); n-- {
		rows = rows[:n-1]
	}
	if len(rows) == 0 {
		return nil, invalid("the file is empty")
	}
	t.rows = rows
	return t, nil
}

func (r *Reader) wantsStrings() bool {
	return slices.ContainsFunc(r.Inputs, func(input Input) bool { return input.DType == dense.String })
}

// keepExamples drops the rows before first and those that hold no example, and checks the widths of the rest.
func (t *table) keepExamples(first int) error {
	rows := t.rows[first:]
	t.rows, t.width = nil, max(usualWidth(rows), 1)
	usedWidth := 0 // A row may lack the spare delimiters that others end in.
	for _, r := range rows {
		if len(r.cells) == t.width {
			usedWidth = max(usedWidth, r.extent())
		}
	}
	var empty []int
	for _, r := range rows {
		switch {
		case len(r.cells) == 0 && (t.width > 1 || t.rows == nil && first == 0):
		case r.comment && !t.wantsStrings() && (r.cell(0) == "#" || strings.HasPrefix(r.cells[0], "# ")):
		case r.filled() == 0 && t.width > 1:
			empty = append(empty, r.line)
		case t.width > 1 && slices.Equal(r.cells, t.header.cells):
			t.notef("skipped line %d, which repeats the header", r.line)
		case len(r.cells) == 0:
			t.rows = append(t.rows, row{cells: []string{""}, line: r.line})
		case r.extent() > t.width || len(r.cells) < usedWidth:
			return t.uneven(r)
		default:
			t.rows = append(t.rows, r)
		}
	}
	if len(t.rows) == 0 {
		return invalid("the table has no row of values")
	}
	if len(empty) > 0 {
		t.notef("skipped %d rows whose cells are all empty, the first on line %d", len(empty), empty[0])
	}
	return nil
}

func (t *table) uneven(r row) error {
	return invalid("line %d: want as many cells as other lines have, %d, got %d", r.line, t.width, len(r.cells))
}

func (t *table) fill(b binding, decimalComma bool) (*dense.Tensor, error) {
	shape, err := t.shapeFor(b)
	if err != nil {
		return nil, err
	}
	if dtype := b.input.DType; !dtype.IsPlain() && dtype != dense.String {
		return nil, invalid("input %q is of dtype %v, which no table holds", b.input.Key, dtype)
	}
	out, err := dense.New(b.input.DType, shape)
	if err != nil {
		return nil, err
	}
	i, padded := 0, t.isPadded()
	for _, r := range t.rows {
		for _, column := range b.columns {
			if column >= len(r.cells) {
				return nil, t.uneven(r)
			}
			switch {
			case b.input.DType != dense.String && t.width == 1 && r.filled() == 0:
				err = invalid("want %v, got a blank line, which in a table of one column is an empty cell; "+
					"fill it in or remove it", b.input.DType)
			case b.input.DType != dense.String:
				err = setCell(out, i, r.cell(column), decimalComma)
			case padded:
				dense.Data[string](out)[i] = r.cell(column)
			default:
				dense.Data[string](out)[i] = r.cells[column]
			}
			if err != nil {
				return nil, status.Annotate(err, "line %d, column %d (input %q)", r.line, column+1, b.input.Key)
			}
			i++
		}
	}
	return out, nil
}

// isPadded reports whether the spaces around cells are layout, as in a table whose header is "a, b, c".
func (t *table) isPadded() bool {
	cells := t.header.cells
	isTight := func(cell string) bool { return !strings.HasPrefix(cell, " ") }
	return len(cells) > 1 && !slices.ContainsFunc(cells[1:], isTight)
}

// exampleSize is the number of values in one example of this shape, or Unknown.
func exampleSize(shape dense.Shape) int {
	if !shape.HasRank() {
		return dense.Unknown
	}
	return shape[min(1, len(shape)):].Len()
}

// shapeFor lays the table's values out in the input's shape. Their order never changes.
func (t *table) shapeFor(b binding) (dense.Shape, error) {
	want, rows, columns := b.input.Shape, len(t.rows), len(b.columns)
	size := exampleSize(want)
	switch {
	case columns == 1 && (size == 1 || size == dense.Unknown):
		return columnShape(rows, want), nil
	case size == columns:
		return append(dense.Shape{rows}, want[1:]...), nil
	case !want.HasRank() || len(want) == 2 && size == dense.Unknown:
		return dense.Shape{rows, columns}, nil
	case len(want) == 1 && rows == 1:
		return dense.Shape{columns}, nil
	case len(want) == 2 && columns == 1 && size == rows:
		t.notef("took the column of %d values as one example of input %q", rows, b.input.Key)
		return dense.Shape{1, rows}, nil
	}
	if len(want) == 3 || len(want) == 4 {
		if grid := (dense.Shape{1, rows, columns, 1})[:len(want)]; grid.Compatible(want) {
			t.notef("took the whole table as one example of input %q, of shape %v", b.input.Key, grid)
			return grid, nil
		}
	}
	err := invalid("input %q: want %v %v, got a table of %d rows and %d columns", b.input.Key, b.input.DType, want,
		rows, columns)
	if t.header.cells != nil {
		return nil, invalid("%s, headed %s", status.Message(err), quoteAll(t.header.cells))
	}
	if t.delimiter == ',' && columns == 2*size {
		return nil, invalid("%s; if its commas are decimal marks, write points in their place", status.Message(err))
	}
	return nil, err
}
