package rpc

import (
	"fmt"
	"strings"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// TaskName returns a name such as /job:worker/replica:0/task:1.
func TaskName(job string, index int) string {
	return fmt.Sprintf("/job:%s/replica:0/task:%d", job, index)
}

// TaskOf returns the task's part of the full name of a device or a task.
func TaskOf(device string) string {
	if at := strings.Index(device, "/task:"); at >= 0 {
		if end := strings.IndexByte(device[at+1:], '/'); end >= 0 {
			return device[:at+1+end]
		}
	}
	return device
}

// Tasks holds the peers of a cluster by the names of their tasks.
type Tasks map[string]Peer

// Tasks returns the peers that a cluster lists.
func (d *Dialer) Tasks(cluster *pb.ClusterDef) Tasks {
	tasks := Tasks{}
	for _, job := range cluster.GetJob() {
		for index, address := range job.GetTasks() {
			tasks[TaskName(job.GetName(), int(index))] = d.Peer(address)
		}
	}
	return tasks
}

// Of returns the peer that has the device or task with this full name.
func (t Tasks) Of(device string) (Peer, error) {
	peer, ok := t[TaskOf(device)]
	if !ok {
		return Peer{}, status.Errorf(status.InvalidArgument, "the cluster has no task %s", TaskOf(device))
	}
	return peer, nil
}
