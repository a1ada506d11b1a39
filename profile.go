package tenon

import (
	"context"
	"strings"
	"time"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/plan"
)

// Step is one run of a kernel of a compiled plan. Which steps a model has, and their texts, vary between releases.
type Step struct {
	// Index is the same for all the runs of one kernel, as in a loop. It counts from 0 in the order of first runs.
	Index int
	// Op says what the kernel does, and Node which of the model's nodes it began as.
	Op, Node string
	// Shapes lists those of its operands and its results, for people.
	Shapes string
	// Start is since the call began.
	Start, Duration time.Duration
	// FLOPs counts the multiplications and additions that its products and convolutions take by their definitions,
	// and Bytes is the size of its operands and results. Both leave out tensors whose shapes only the run could tell.
	FLOPs, Bytes int64
}

// Profile is like [Signature.Run], and also returns the steps in the order that they ran. Timing them costs some tens
// of nanoseconds each.
func (s *Signature) Profile(ctx context.Context, inputs Tensors) (Tensors, []Step, error) {
	var steps []Step
	var nodes []*ir.Node
	begin := time.Now()
	outputs, err := s.Run(plan.Observe(ctx, func(n *ir.Node, start time.Time, took time.Duration) {
		steps, nodes = append(steps, Step{Start: start.Sub(begin), Duration: took}), append(nodes, n)
	}), inputs)
	described := map[*ir.Node]Step{}
	for i, n := range nodes {
		step, ok := described[n]
		if !ok {
			step = Step{
				Index: len(described), Op: n.Op, Node: n.Name, Shapes: shapes(n.In) + " → " + shapes(n.Out),
				FLOPs: 2 * int64(n.Multiplies()), Bytes: int64(n.Bytes()),
			}
			described[n] = step
		}
		step.Start, step.Duration = steps[i].Start, steps[i].Duration
		steps[i] = step
	}
	return outputs, steps, err
}

func shapes(values []*ir.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.Shape.String()
	}
	return strings.Join(texts, " ")
}
