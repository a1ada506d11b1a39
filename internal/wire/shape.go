// Package wire converts tensors and shapes to and from TensorFlow's messages.
package wire

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// DecodeShape returns the shape, perhaps partly unknown, that p describes. A nil p is a scalar's.
func DecodeShape(p *pb.TensorShapeProto) (dense.Shape, error) {
	dims := p.GetDim()
	switch {
	case p.GetUnknownRank():
		return dense.AnyShape(), nil
	case len(dims) > dense.MaxRank:
		return nil, status.Errorf(status.InvalidArgument, "a shape has %d dimensions, and the most is %d",
			len(dims), dense.MaxRank)
	case len(dims) == 0:
		return nil, nil
	}
	shape := make(dense.Shape, len(dims))
	for i, dim := range dims {
		if dim.GetSize() < dense.Unknown || dim.GetSize() > math.MaxInt {
			return nil, status.Errorf(status.InvalidArgument, "dimension %d of a shape has the size %d", i,
				dim.GetSize())
		}
		shape[i] = int(dim.GetSize())
	}
	return shape, nil
}

// EncodeShape is the inverse of DecodeShape.
func EncodeShape(shape dense.Shape) *pb.TensorShapeProto {
	if !shape.HasRank() {
		return &pb.TensorShapeProto{UnknownRank: true}
	}
	p := &pb.TensorShapeProto{Dim: make([]*pb.TensorShapeProto_Dim, len(shape))}
	for i, size := range shape {
		p.Dim[i] = &pb.TensorShapeProto_Dim{Size: int64(size)}
	}
	return p
}
