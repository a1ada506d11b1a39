package collective

import (
	"cmp"
	"context"
	"strconv"
	"strings"
)

// Member is a device of a group. Its rank is its place in the group's list.
type Member struct {
	Device      string // The full name.
	Incarnation uint64
}

// Task returns the name of the member's task, such as "/job:worker/replica:0/task:1".
func (m Member) Task() string {
	task, _, _ := strings.Cut(m.Device, "/device:")
	return task
}

// compareMembers orders by job, replica, task and device, and compares numbers by their values.
func compareMembers(a, b Member) int {
	separates := func(r rune) bool { return r == '/' || r == ':' }
	left, right := strings.FieldsFunc(a.Device, separates), strings.FieldsFunc(b.Device, separates)
	for i := range min(len(left), len(right)) {
		order := strings.Compare(left[i], right[i])
		x, errX := strconv.Atoi(left[i])
		y, errY := strconv.Atoi(right[i])
		if errX == nil && errY == nil {
			order = cmp.Or(cmp.Compare(x, y), order)
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(len(left), len(right))
}

// byTask returns the ranks of each task's members, which are next to one another.
func byTask(members []Member) [][]int {
	var tasks [][]int
	for rank, m := range members {
		if rank == 0 || m.Task() != members[rank-1].Task() {
			tasks = append(tasks, nil)
		}
		tasks[len(tasks)-1] = append(tasks[len(tasks)-1], rank)
	}
	return tasks
}

// Cluster is the place of a runtime among others.
type Cluster struct {
	Task   string // Such as "/job:worker/replica:0/task:1".
	Leader string // The task that resolves groups. Empty means this one.
	// Incarnation returns that of a device of this task, by its full name.
	Incarnation func(device string) uint64
	Peers       Peers
}

// Arrival is a member's first call of an instance.
type Arrival struct {
	Device   string
	Group    Group
	Instance int32
	Source   bool // Of a broadcast.
	Signature
}

// Peers reaches other tasks. The first three methods call those of the same names on their runtimes. None waits for a
// task that is down.
type Peers interface {
	CompleteGroup(ctx context.Context, leader string, g Group, m Member) ([]Member, error)
	CompleteInstance(ctx context.Context, leader string, a Arrival) (source int, err error)
	// Take fills into with the buffer that a member offers, which must be as long.
	Take(ctx context.Context, from, to Member, key string, into []byte) error
	// Ping returns once a task has answered.
	Ping(ctx context.Context, task string) error
}
