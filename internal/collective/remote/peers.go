// Package remote carries collectives between processes, in the calls of TensorFlow's WorkerService.
package remote

import (
	"context"

	"github.com/tenon-ml/tenon/internal/collective"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// Peers finds a task by its name, as [rpc.Tasks.Of] does. It implements [collective.Peers].
type Peers func(task string) (rpc.Peer, error)

func call[Request, Response any](
	ctx context.Context, find Peers, task string, method rpc.Method[Request, Response], request *Request,
) (*Response, error) {
	peer, err := find(task)
	if err != nil {
		return nil, err
	}
	return method.Call(ctx, peer, request)
}

// CompleteGroup implements [collective.Peers].
func (p Peers) CompleteGroup(ctx context.Context, leader string, g collective.Group, m collective.Member) (
	[]collective.Member, error,
) {
	response, err := call(ctx, p, leader, rpc.CompleteGroup, &cpb.CompleteGroupRequest{
		GroupKey: g.Key, GroupSize: g.Size, DeviceType: deviceType, DeviceAttributes: encodeMember(m),
	})
	var members []collective.Member
	for _, device := range response.GetDeviceAttributes() {
		members = append(members, decodeMember(device))
	}
	return members, err
}

// CompleteInstance implements [collective.Peers].
func (p Peers) CompleteInstance(ctx context.Context, leader string, a collective.Arrival) (int, error) {
	response, err := call(ctx, p, leader, rpc.CompleteInstance, encodeArrival(a))
	return int(response.GetSourceRank()), err
}

// Take implements [collective.Peers].
func (p Peers) Take(ctx context.Context, from, to collective.Member, key string, into []byte) error {
	request := &cpb.RecvBufRequest{
		BufRendezvousKey: key, NumBytes: int64(len(into)), RequestId: rpc.NewID(),
		SrcDevice: from.Device, SrcIncarnation: from.Incarnation, DstDevice: to.Device,
	}
	response, err := call(ctx, p, from.Task(), rpc.RecvBuf, request)
	if err != nil {
		return err
	}
	acknowledge, err := response.Unpack(into)
	if acknowledge {
		// This only lets the peer forget the response, so a failure does no harm here.
		ack := &cpb.MarkRecvFinishedRequest{RequestId: request.GetRequestId()}
		_, _ = call(ctx, p, from.Task(), rpc.MarkRecvFinished, ack)
	}
	return status.Annotate(err, "the buffer %s", key)
}

// Ping implements [collective.Peers].
func (p Peers) Ping(ctx context.Context, task string) error {
	_, err := call(ctx, p, task, rpc.GetStatus, new(cpb.GetStatusRequest))
	return err
}
