package conv

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Place is where a float32 tensor of a [Sliced] kernel lies, while that works on one slice of the batch.
type Place struct {
	ops.Info      // Of the slice. A constant has no other fields.
	Output   bool // It is in one of the kernel's outputs, and not in an input.
	Index    int  // Which of them.
	// It begins at the element Start, and Step further on for each slice.
	Start, Step int
}

// Stage is a kernel that treats each image on its own, with its inputs and its one output.
type Stage struct {
	Kernel *ops.Kernel
	In     []Place
	Out    Place
}

// Sliced returns a kernel that runs some stages on each of a number of slices of a batch in turn. Its outputs have the
// given shapes.
func Sliced(stages []Stage, count int, outputs []dense.Shape) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		for i, shape := range outputs {
			s.Set(i, shape)
		}
		if s.Binding() {
			s.Bind(bindStages(stages, count))
		}
		return nil
	}}
}

func bindStages(stages []Stage, count int) ops.Runner {
	type header struct {
		*Place
		tensor *dense.Tensor
	}
	var headers []header
	describe := func(p *Place) *dense.Tensor {
		if p.Const != nil {
			return nil
		}
		headers = append(headers, header{p, new(dense.Tensor)})
		return headers[len(headers)-1].tensor
	}
	steps := make([]*ops.Step, len(stages))
	for i := range stages {
		stage := &stages[i]
		infos, operands := make([]ops.Info, len(stage.In)), make([]*dense.Tensor, len(stage.In))
		for j := range stage.In {
			infos[j], operands[j] = stage.In[j].Info, describe(&stage.In[j])
		}
		steps[i] = ops.NewStep(stage.Kernel, infos, operands,
			[]ops.Output{{Tensor: describe(&stage.Out), DType: dense.Float32, Shape: stage.Out.Shape, Placed: true}})
	}
	return func(c *ops.Call) (err error) {
		for slice := 0; slice < count && err == nil && !c.Team.Stopped(); slice++ {
			for _, h := range headers {
				whole := c.In
				if h.Output {
					whole = c.Out
				}
				*h.tensor = whole[h.Index].Section(h.Start+slice*h.Step, h.Shape)
			}
			for i := 0; i < len(steps) && err == nil; i++ {
				err = steps[i].Run(c.Env, c.Team)
			}
		}
		for _, h := range headers {
			h.tensor.Unplace()
		}
		return err
	}
}
