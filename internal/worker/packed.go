package worker

import (
	"context"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
)

// receivePacked stores a packed handle for the functions that this task leads. Its client holds the parts that are on
// other tasks for as long as it holds the whole.
func (c *clientContext) receivePacked(ctx context.Context, op *cpb.SendPackedHandleOp) error {
	if len(op.GetHandles()) == 0 {
		return ops.Invalidf("a packed handle has no parts")
	}
	parts, err := each(op.GetHandles(), func(h *cpb.SendPackedHandleOp_Handle) (part argument, err error) {
		if local := h.GetLocalHandle(); h.GetRemoteHandle() == nil {
			part.at = local.GetDevice()
			part.tensor, err = rpc.DecodeTensor(local.GetTensor())
			return part, err
		}
		if part, err = c.argument(ctx, byHandle(h.GetRemoteHandle())); part.parts != nil {
			err = ops.Invalidf("a part of a packed handle is packed itself")
		}
		return part, err
	})
	if err == nil {
		c.handles.storePacked(handleID{op: op.GetOpId()}, parts)
	}
	return err
}

// whereabouts says where an argument is, or each of its parts.
func (a argument) whereabouts() partition.Input {
	input := partition.Input{Device: a.device()}
	for _, part := range a.parts {
		input.Parts = append(input.Parts, part.device())
	}
	return input
}

func (h *handles) storePacked(id handleID, parts []argument) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.packed == nil {
		h.packed = map[handleID][]argument{}
	}
	h.packed[id] = parts
}

// partsOf returns the parts of a packed handle, and nil for any other.
func (h *handles) partsOf(handle *cpb.RemoteTensorHandle) []argument {
	if handle == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.packed[idOf(handle)]
}
