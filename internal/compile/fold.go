package compile

import (
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Every plan keeps what it folds, so a result may have only this many elements more than twice its operands'.
const foldedGrowth = 1 << 16

// What is folded may never have run, so folding ends when it has taken this long or half the memory limit, and leaves
// out products that take about a second. The run then computes the rest.
const (
	mostFoldingTime      = 10 * time.Second
	mostFoldedMultiplies = 32 << 30
)

// fold gives values to the outputs of a pure node whose inputs are constants. If the node fails, the run reports it.
func (c *inferrer) fold(n *ir.Node, out []ops.Info) {
	if n.Kernel.State != ops.Pure || !c.on("fold") {
		return
	}
	room, pending := foldedGrowth, false
	for _, v := range n.In {
		if v.Const == nil {
			return
		}
		room += 2 * v.Shape.Len()
	}
	for _, info := range out {
		room -= min(max(info.Shape.Len(), 0), room+1)
		pending = pending || info.Const == nil
	}
	if room < 0 || !pending {
		return
	}
	if c.foldingTime > mostFoldingTime || c.foldedBytes > c.Env.Limits.MaxMemory()/2 || isCostly(n, out) {
		return
	}
	operands := make([]*dense.Tensor, len(n.In))
	for i, v := range n.In {
		operands[i] = v.Const.Tensor()
	}
	start := time.Now()
	results, err := ops.Eval(n.Kernel, c.Env, c.Team, operands...)
	if c.foldingTime += time.Since(start); err != nil {
		return
	}
	if !n.Kernel.View {
		c.foldedBytes = dense.AddSizes(c.foldedBytes, dense.Footprint(results))
	}
	for i, t := range results {
		// A copy that nothing else refers to can be packed in place, where a matrix that is shared would be kept twice.
		if out[i].Shape = t.Shape(); t.DType() == dense.Float32 && t.Rank() > 1 && !n.Kernel.View {
			out[i].Const = dense.Adopt(t.Clone())
		} else {
			out[i].Const = dense.Share(t)
		}
	}
}

func isCostly(n *ir.Node, out []ops.Info) bool {
	if len(out) == 0 || out[0].Shape.Len() < 1024 {
		return false
	}
	whole := *n
	whole.Out = []*ir.Value{{Info: out[0]}}
	return int64(whole.Multiplies()) > mostFoldedMultiplies
}
