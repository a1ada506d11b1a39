package engine

import (
	"context"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
)

// tinyState lets a pure op from a few numbers to one result of at most 16 bytes run without the pool, and
// allocate its handle and its elements as one. Those would cost more than the op.
type tinyState struct {
	worker
	home dense.Buffer
}

type tinyHandle struct {
	Handle
	elements [2]uint64
}

const mostTinyElements = 64

// noteIfTiny looks at a binding that has just run.
func (b *binding) noteIfTiny(k *ops.Kernel, c *Context) {
	if k.State != ops.Pure || k.View || len(b.outputs) != 1 || !b.step.Settled() {
		return
	}
	if out := b.outputs[0].Tensor; !out.DType().IsPlain() || len(out.Bytes()) > len(tinyHandle{}.elements)*8 {
		return
	}
	for i := range b.operands {
		if t := &b.operands[i]; !t.DType().IsPlain() || t.Len() > mostTinyElements {
			return
		}
	}
	b.tiny = &tinyState{worker: worker{c.config.Env, pool.NewTeam(1)}}
}

func (b *binding) runTiny(ctx context.Context) (_ *Handle, err error) {
	defer ops.Recover(&err)
	out := &b.outputs[0]
	out.Home, b.tiny.env.Context = &b.tiny.home, ctx // A custom kernel may use the context.
	err = b.step.Run(&b.tiny.env, b.tiny.team)
	if b.tiny.env.Context = nil; err != nil {
		return nil, err
	}
	h := new(tinyHandle)
	h.tensor.CloneInto(out.Tensor, unsafe.Slice((*byte)(unsafe.Pointer(&h.elements)), unsafe.Sizeof(h.elements)))
	return &h.Handle, nil
}
