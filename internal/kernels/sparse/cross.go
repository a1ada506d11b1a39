package sparse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// defaultSeparator joins the features of a cross that is not hashed.
const defaultSeparator = "_X_"

// column is one feature of a batch: the values, strings or int64, between each row's splits.
type column struct {
	values *dense.Tensor
	splits []int64
	sparse bool
}

func denseColumn(t *dense.Tensor) (column, error) {
	if t.Rank() != 2 {
		return column{}, ops.Invalidf("a dense feature must be a matrix, and has the shape %v", t.Shape())
	}
	if err := dense.CheckSize(dense.Int64, t.Shape()[:1]); err != nil {
		return column{}, err
	}
	splits := make([]int64, t.Shape()[0]+1)
	for i := range splits {
		splits[i] = int64(i * t.Shape()[1])
	}
	return column{values: t, splits: splits}, nil
}

func sparseColumn(indices, values, shape *dense.Tensor) (column, error) {
	_, rank, err := agreedSizes(indices.Shape(), values.Shape(), shape.Shape())
	if err != nil || rank != 2 {
		return column{}, cmp.Or(err, ops.Invalidf("a sparse feature must have rank 2, and has %d", rank))
	}
	t := cooOf(indices, values, shape)
	splits, err := splitsOfRows(t.indices, 2, int(t.shape[0]))
	return column{values, splits, true}, err
}

// crossing is every way to choose a value from each column, row by row.
type crossing struct {
	columns []column
	splits  []int
}

func newCrossing(columns []column) (crossing, error) {
	x := crossing{columns, []int{0}}
	if len(columns) == 0 {
		return x, nil
	}
	x.splits = make([]int, len(columns[0].splits))
	for i, col := range columns {
		if len(col.splits) != len(x.splits) {
			return x, ops.Invalidf("feature %d has %d rows, and the first has %d",
				i, len(col.splits)-1, len(x.splits)-1)
		}
	}
	for row := range len(x.splits) - 1 {
		count := 1
		for _, col := range columns {
			count = dense.MulSizes(count, int(col.splits[row+1]-col.splits[row]))
		}
		x.splits[row+1] = dense.AddSizes(x.splits[row], count)
	}
	return x, nil
}

func (x crossing) total() int { return x.splits[len(x.splits)-1] }

// each visits the crosses in order, with the position of each column's value. The last column changes fastest.
func (x crossing) each(visit func(cross int, picks []int64)) {
	picks := make([]int64, len(x.columns))
	for row := range len(x.splits) - 1 {
		for k := range picks {
			picks[k] = x.columns[k].splits[row]
		}
		for cross := x.splits[row]; cross < x.splits[row+1]; cross++ {
			visit(cross, picks)
			for k := len(picks) - 1; k >= 0; k-- {
				if picks[k]++; picks[k] < x.columns[k].splits[row+1] {
					break
				}
				picks[k] = x.columns[k].splits[row]
			}
		}
	}
}

// join sets out to the crosses as text, which share their memory.
func (x crossing) join(out []string, separator string) {
	texts := make([][]string, len(x.columns))
	for k, col := range x.columns {
		if col.values.DType() == dense.String {
			texts[k] = dense.Data[string](col.values)
			continue
		}
		for _, value := range dense.Data[int64](col.values) {
			texts[k] = append(texts[k], strconv.FormatInt(value, 10))
		}
	}
	var all strings.Builder
	x.each(func(cross int, picks []int64) {
		start := all.Len()
		for k, pick := range picks {
			if k > 0 {
				all.WriteString(separator)
			}
			all.WriteString(texts[k][pick])
		}
		out[cross] = all.String()[start:]
	})
}

// emit makes the crosses output i, as text or hashed according to its dtype.
func (x crossing) emit(c *ops.Call, i int, separator string, h hasher) error {
	out, err := c.Alloc(i, x.total())
	switch {
	case err != nil:
	case out.DType() == dense.String:
		x.join(dense.Data[string](out), separator)
	default:
		x.hash(dense.Data[int64](out), h)
	}
	return err
}

// emitCells makes outputs 0 and 2 the indices and the shape of a matrix whose rows are filled from the left.
func (x crossing) emitCells(c *ops.Call) error {
	indices, err := allocInt64s(c, 0, x.total(), 2)
	if err != nil {
		return err
	}
	fillFromLeft(indices, x.splits)
	return ops.SetInts(c, 2, []int{len(x.splits) - 1, widest(x.splits)})
}

// features are the inputs of a cross, by kind.
type features struct {
	raggedValues, raggedSplits, indices, values, shapes, matrices []*dense.Tensor
}

// cross takes the features in an order that has R, S or D for each ragged, sparse or dense one.
func (f features) cross(order string) (crossing, error) {
	columns := make([]column, len(order))
	var r, s, d int
	for k := range columns {
		var err error
		switch order[k] {
		case 'R':
			columns[k].values = f.raggedValues[r]
			columns[k].splits, err = rowSplits(f.raggedSplits[r], f.raggedValues[r].Len())
			r++
		case 'S':
			columns[k], err = sparseColumn(f.indices[s], f.values[s], f.shapes[s])
			s++
		default:
			columns[k], err = denseColumn(f.matrices[d])
			d++
		}
		if err != nil {
			return crossing{}, err
		}
	}
	return newCrossing(columns)
}

func sparseCross(n *ops.Node) ops.Kernel {
	count, matrices := n.Int("N"), len(n.Types("dense_types"))
	if types := len(n.Types("sparse_types")); types != count {
		n.Invalidf("there are %d sparse features and %d sparse_types", count, types)
	}
	order := strings.Repeat("S", count) + strings.Repeat("D", matrices)
	var fixed hasher
	if n.Op() == "SparseCross" {
		fixed = seededHasher(n)
	}
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			setSizes(s, dense.Unknown, 2)
			return nil
		},
		Run: func(c *ops.Call) error {
			in, options := c.In, c.In[3*count+matrices:]
			f := features{indices: in, values: in[count:], shapes: in[2*count:], matrices: in[3*count:]}
			x, err := f.cross(order)
			separator, h := defaultSeparator, fixed
			switch {
			case err != nil || len(options) == 0:
			case len(options) > 1:
				h, err = keyedHasher(options[0], options[1], options[2])
			case options[0].Rank() != 0:
				err = ops.Invalidf("sep must be a scalar, and has the shape %v", options[0].Shape())
			default:
				separator = dense.Data[string](options[0])[0]
			}
			if err == nil {
				err = x.emitCells(c)
			}
			if err != nil {
				return err
			}
			return x.emit(c, 1, separator, h)
		},
	}
}

func raggedCross(n *ops.Node) ops.Kernel {
	order, h := n.String("input_order"), seededHasher(n)
	r, s, d := strings.Count(order, "R"), strings.Count(order, "S"), strings.Count(order, "D")
	lengths := make([]int, 0, 6)
	for _, arg := range n.Def.GetInputArg() {
		lengths = append(lengths, n.ArgLen(arg))
	}
	if len(order) != r+s+d || !slices.Equal(lengths, []int{r, r, s, s, s, d}) {
		n.Invalidf("input_order is %q, which doesn't fit lists of inputs with the lengths %v", order, lengths)
	}
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0, dense.Unknown)
			s.SetDims(1, dense.Unknown)
			return nil
		},
		Run: func(c *ops.Call) error {
			in := c.In
			x, err := features{in, in[r:], in[2*r:], in[2*r+s:], in[2*r+2*s:], in[2*r+3*s:]}.cross(order)
			if err == nil {
				err = x.emit(c, 0, defaultSeparator, h)
			}
			if err != nil {
				return err
			}
			return ops.SetInts(c, 1, x.splits)
		},
	}
}
