package worker

import (
	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/collective/remote"
	"github.com/tenon-ml/tenon/internal/rpc"
)

func (v *view) leader() string {
	return v.server.GetDefaultSessionConfig().GetExperimental().GetCollectiveGroupLeader()
}

// joinCollectives gives the task's collectives a view. Their calls name no context, so all clients share them, and a
// client that joins others leaves their groups alone if it can. The caller holds w.mu.
func (w *Worker) joinCollectives(v *view, afresh bool) {
	old := w.collectiveView.Swap(v)
	if !afresh && old.task == v.task && old.leader() == v.leader() {
		return
	}
	w.collectives.Connect(collective.Cluster{
		Task: v.task, Leader: v.leader(), Incarnation: func(string) uint64 { return w.incarnation },
		Peers: remote.Peers(func(task string) (rpc.Peer, error) { return w.collectiveView.Load().peers.Of(task) }),
	})
}
