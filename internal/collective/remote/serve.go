package remote

import (
	"context"

	"github.com/tenon-ml/tenon/internal/collective"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// Serve makes s answer the calls of collectives for a runtime. Its peers also need s to answer GetStatus.
func Serve(s *rpc.Server, r *collective.Runtime) {
	h := handlers{r}
	rpc.CompleteGroup.Handle(s, h.completeGroup)
	rpc.CompleteInstance.Handle(s, h.completeInstance)
	rpc.RecvBuf.Handle(s, h.recvBuf)
}

type handlers struct{ runtime *collective.Runtime }

func (h handlers) completeGroup(ctx context.Context, r *cpb.CompleteGroupRequest) (*cpb.CompleteGroupResponse, error) {
	m := decodeMember(r.GetDeviceAttributes())
	if r.GetDeviceType() != deviceType || m.Task() == m.Device {
		return nil, status.Errorf(status.InvalidArgument,
			"a member of a group must be a CPU with a full name, and is the %q device %q", r.GetDeviceType(), m.Device)
	}
	members, err := h.runtime.CompleteGroup(ctx, collective.Group{Key: r.GetGroupKey(), Size: r.GetGroupSize()}, m)
	if err != nil {
		return nil, err
	}
	response := &cpb.CompleteGroupResponse{
		GroupKey: r.GetGroupKey(), GroupSize: r.GetGroupSize(), DeviceType: deviceType,
	}
	for rank, m := range members {
		if rank == 0 || m.Task() != members[rank-1].Task() {
			response.NumTasks++
		}
		response.DeviceAttributes = append(response.DeviceAttributes, encodeMember(m))
	}
	return response, nil
}

func (h handlers) completeInstance(ctx context.Context, r *cpb.CompleteInstanceRequest) (
	*cpb.CompleteInstanceResponse, error,
) {
	a, err := decodeArrival(r)
	if err != nil {
		return nil, err
	}
	source, err := h.runtime.CompleteInstance(ctx, a)
	return &cpb.CompleteInstanceResponse{InstanceKey: a.Instance, SourceRank: int32(source)}, err
}

func (h handlers) recvBuf(ctx context.Context, r *cpb.RecvBufRequest) (response *rpc.Buffer, err error) {
	from := collective.Member{Device: r.GetSrcDevice(), Incarnation: r.GetSrcIncarnation()}
	err = h.runtime.Take(ctx, from, r.GetBufRendezvousKey(), int(r.GetNumBytes()), func(data []byte) {
		response = rpc.NewBuffer(data)
	})
	return response, err
}
