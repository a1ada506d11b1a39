package remote

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// Host is a task that answers the calls of collectives, and no others.
type Host struct {
	Server *rpc.Server
	dialer *rpc.Dialer
	served chan struct{}
}

// NewHost connects a runtime to a cluster as one of its tasks, and takes over that task's listener.
func NewHost(r *collective.Runtime, listener net.Listener, secure *tls.Config, cluster *pb.ClusterDef,
	task, leader string,
) *Host {
	h := &Host{rpc.NewServer(secure, nil), rpc.NewDialer(secure), make(chan struct{})}
	incarnation := uint64(rpc.NewID())
	r.Connect(collective.Cluster{
		Task: task, Leader: leader, Incarnation: func(string) uint64 { return incarnation },
		Peers: Peers(h.dialer.Tasks(cluster).Of),
	})
	Serve(h.Server, r)
	device := &pb.DeviceAttributes{Name: task + "/device:CPU:0", DeviceType: "CPU", Incarnation: incarnation}
	rpc.GetStatus.Handle(h.Server, func(context.Context, *cpb.GetStatusRequest) (*cpb.GetStatusResponse, error) {
		return &cpb.GetStatusResponse{DeviceAttributes: []*pb.DeviceAttributes{device}}, nil
	})
	go func() {
		defer close(h.served)
		if err := h.Server.Serve(listener); err != nil {
			r.Abort(status.Annotate(err, "serving on %s", listener.Addr()))
		}
	}()
	return h
}

// Close stops serving, once the answers that are under way have gone out. Abort the runtime first.
func (h *Host) Close() {
	const flush = 30 * time.Second
	h.dialer.Close()
	h.Server.Finish(flush)
	<-h.served
}
