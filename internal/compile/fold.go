package compile

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Every plan keeps what it folds, so a result may have only this many elements more than twice its operands'.
const foldedGrowth = 1 << 16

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
	operands := make([]*dense.Tensor, len(n.In))
	for i, v := range n.In {
		operands[i] = v.Const.Tensor()
	}
	results, err := ops.Eval(n.Kernel, c.Env, c.Team, operands...)
	if err != nil {
		return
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
