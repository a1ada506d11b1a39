package order

import (
	"encoding/binary"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// uniqueAxis returns the axis along which an op looks for distinct slices, or Unknown.
func uniqueAxis(s *ops.Shapes) (int, error) {
	if s.NumIn() == 1 || s.In(1).Equal(dense.Shape{0}) {
		return 0, s.Ranks(1)
	}
	if !s.In(1).Compatible(dense.Shape{1}) {
		return 0, ops.Invalidf("axis must be a vector of one element at most, and has the shape %v", s.In(1))
	}
	if axis, known := s.Int(1); known {
		return ops.Axis(axis, len(s.In(0)))
	}
	return dense.Unknown, nil
}

func unique(n *ops.Node) ops.Kernel {
	newClassifier := chooseClassifier(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		axis, err := uniqueAxis(s)
		if err != nil {
			return err
		}
		for i := 1; i < s.NumOut(); i++ {
			s.SetDims(i, dense.Unknown)
		}
		if axis == dense.Unknown {
			s.Set(0, dense.OfRank(len(in)))
			return nil
		}
		s.Set(0, withSize(in, axis, dense.Unknown))
		s.SetDims(1, in[axis])
		if s.Binding() {
			u := &uniqueRun{classifier: newClassifier(), axis: axis, classes: make([]int, in.Len())}
			s.Bind(u.run)
		}
		return nil
	}}
}

func withSize(shape dense.Shape, axis, size int) dense.Shape {
	shape = shape.Clone()
	shape[axis] = size
	return shape
}

type uniqueRun struct {
	classifier
	axis                    int
	classes, firsts, counts []int
}

func (u *uniqueRun) run(c *ops.Call) error {
	x, shape, classes := c.In[0], c.In[0].Shape(), u.classes
	outer, n, inner := shape[:u.axis].Len(), shape[u.axis], shape[u.axis+1:].Len()
	u.classify(classes, x)
	u.reset()
	if len(classes) != n {
		classes = classifySlices(classes, n, inner)
	}
	store(c.Out[1], 0, classes)
	u.firsts, u.counts = u.firsts[:0], u.counts[:0]
	for i, class := range classes {
		if class == len(u.firsts) {
			u.firsts, u.counts = append(u.firsts, i), append(u.counts, 0)
		}
		u.counts[class]++
	}
	y, err := c.Alloc(0, withSize(shape, u.axis, len(u.firsts))...)
	if err != nil {
		return err
	}
	for o := 0; o < outer && y.Len() > 0; o++ {
		gather(y, o*len(u.firsts)*inner, x, o*n*inner, u.firsts, inner)
	}
	if len(c.Out) == 3 {
		return storeVector(c, 2, u.counts)
	}
	return nil
}

// classifySlices takes the classes of a tensor's elements, seen as [outer, n, inner], and gives those of its n slices.
func classifySlices(elements []int, n, inner int) []int {
	classes, seen := make([]int, n), map[string]int{}
	var key []byte
	for i := range classes {
		key = key[:0]
		for at := i * inner; at < len(elements); at += n * inner {
			for _, class := range elements[at:][:inner] {
				key = binary.AppendUvarint(key, uint64(class))
			}
		}
		class, ok := seen[string(key)]
		if !ok {
			class = len(seen)
			seen[string(key)] = class
		}
		classes[i] = class
	}
	return classes
}

// gather copies some ascending rows of width elements, and each run of neighbours at once.
func gather(dst *dense.Tensor, to int, src *dense.Tensor, from int, rows []int, width int) {
	for i := 0; i < len(rows); {
		run := 1
		for i+run < len(rows) && rows[i+run] == rows[i]+run {
			run++
		}
		dense.Copy(dst, to+i*width, src, from+rows[i]*width, run*width)
		i += run
	}
}

func storeVector(c *ops.Call, output int, values []int) error {
	out, err := c.Alloc(output, len(values))
	if err == nil {
		store(out, 0, values)
	}
	return err
}

func listDiff(n *ops.Node) ops.Kernel {
	newClassifier := chooseClassifier(n)
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0, dense.Unknown)
			s.SetDims(1, dense.Unknown)
			return s.Ranks(1, 1)
		},
		Run: func(c *ops.Call) error {
			x, y, values := c.In[0], c.In[1], newClassifier()
			classes := make([]int, max(x.Len(), y.Len()))
			excluded := values.classify(classes, y)
			values.classify(classes, x)
			var kept []int
			for i, class := range classes[:x.Len()] {
				if class >= excluded {
					kept = append(kept, i)
				}
			}
			out, err := c.Alloc(0, len(kept))
			if err != nil {
				return err
			}
			gather(out, 0, x, 0, kept, 1)
			return storeVector(c, 1, kept)
		},
	}
}
