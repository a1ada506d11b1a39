package remote

import (
	"fmt"
	"strings"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/wire"
)

const deviceType = "CPU"

func encodeMember(m collective.Member) *pb.DeviceAttributes {
	return &pb.DeviceAttributes{Name: m.Device, DeviceType: deviceType, Incarnation: m.Incarnation}
}

func decodeMember(d *pb.DeviceAttributes) collective.Member {
	return collective.Member{Device: d.GetName(), Incarnation: d.GetIncarnation()}
}

// encodeArrival tells a reduction's ops in the name, as TensorFlow does, since the message has no field for them.
func encodeArrival(a collective.Arrival) *cpb.CompleteInstanceRequest {
	r := &cpb.CompleteInstanceRequest{
		Name: a.Kind.String(), Type: int32(a.Kind), DataType: pb.DataType(a.DType), Shape: wire.EncodeShape(a.Shape),
		GroupKey: a.Group.Key, GroupSize: a.Group.Size, InstanceKey: a.Instance,
		DeviceType: deviceType, Device: a.Device, IsSource: a.Source,
	}
	if a.Kind == collective.Reduce {
		final := "Id"
		if a.Divide {
			final = "Div"
		}
		r.Name = fmt.Sprintf("Reduce(%s,%s)", a.Merge, final)
	}
	for _, offset := range a.Subdivisions {
		r.SubdivOffset = append(r.SubdivOffset, int32(offset))
	}
	return r
}

func decodeArrival(r *cpb.CompleteInstanceRequest) (collective.Arrival, error) {
	shape, err := wire.DecodeShape(r.GetShape())
	a := collective.Arrival{
		Device: r.GetDevice(), Group: collective.Group{Key: r.GetGroupKey(), Size: r.GetGroupSize()},
		Instance: r.GetInstanceKey(), Source: r.GetIsSource(),
	}
	a.Kind, a.DType, a.Shape = collective.Kind(r.GetType()), dense.DType(r.GetDataType()), shape
	if a.Kind != collective.Reduce {
		return a, err
	}
	for _, offset := range r.GetSubdivOffset() {
		a.Subdivisions = append(a.Subdivisions, int(offset))
	}
	merge, final, _ := strings.Cut(r.GetName()[strings.LastIndexByte(r.GetName(), '(')+1:], ",")
	switch m := collective.Merge(strings.TrimSuffix(merge, "imum")); m {
	case collective.Add, collective.Mul, collective.Min, collective.Max:
		a.Merge, a.Divide = m, final == "Div)"
	}
	return a, err
}
