package parse

import (
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
)

func parseTensor(n *ops.Node) ops.Kernel {
	shape := func(s *ops.Shapes) error { return s.Ranks(0) }
	return ops.Kernel{Shape: shape, Run: func(c *ops.Call) error {
		var message pb.TensorProto
		if err := proto.Unmarshal(bytesOf(texts(c.In[0])[0]), &message); err != nil {
			return ops.Invalidf("the string is not a serialised TensorProto: %v", err)
		}
		if dtype := dense.BaseType(message.GetDtype()); dtype != n.Out[0] {
			return ops.Invalidf("out_type is %v, and the serialised tensor is of %v", n.Out[0], dtype)
		}
		if err := c.Spend(wire.Repeated(&message)); err != nil {
			return err
		}
		t, err := wire.DecodeTensor(&message)
		if err != nil {
			return err
		}
		return c.Set(0, t)
	}}
}

func serializeTensor(*ops.Node) ops.Kernel {
	shape := func(s *ops.Shapes) error {
		s.SetDims(0)
		return nil
	}
	return ops.Kernel{Shape: shape, AnyRank: true, Run: func(c *ops.Call) error {
		message, err := wire.EncodeTensor(c.In[0])
		if err != nil {
			return err
		}
		content, err := proto.Marshal(message)
		texts(c.Out[0])[0] = string(content)
		return err
	}}
}
