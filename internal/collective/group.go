package collective

import (
	"context"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/status"
)

// group is what a task knows under a group key. It is made on first mention, which may be a peer's.
type group struct {
	fate
	key  int32
	size int32 // Zero until a member has told it.
	// members grows on the leader as they join. Once complete is closed, it is in order and never changes.
	members   []Member
	complete  chan struct{}
	instances map[int32]*instance
	counts    map[string]int32 // Each device's calls that were InOrder.
}

func (t *task) group(key int32) *group {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.groups[key]
	if g == nil {
		g = &group{
			fate: newFate(t.ctx), key: key, complete: make(chan struct{}),
			instances: map[int32]*instance{}, counts: map[string]int32{},
		}
		t.groups[key] = g
	}
	return g
}

func (t *task) nextKey(groupKey int32, m Member) int32 {
	g := t.group(groupKey)
	t.mu.Lock()
	defer t.mu.Unlock()
	g.counts[m.Device]++
	return g.counts[m.Device] - 1
}

func (g *group) isComplete() bool {
	select {
	case <-g.complete:
		return true
	default:
		return false
	}
}

func (g *group) rankOf(device string) int {
	return slices.IndexFunc(g.members, func(m Member) bool { return m.Device == device })
}

// CompleteGroup adds another task's device to a group that r leads, and returns the members once all have joined.
func (r *Runtime) CompleteGroup(ctx context.Context, want Group, m Member) ([]Member, error) {
	t, err := r.leading()
	if err != nil {
		return nil, err
	}
	members, _, err := t.join(ctx, t.group(want.Key), want, m)
	return members, err
}

// join waits for a group to be complete. A member that gives up stays in it, so that those who come later ask its task
// for data, and hear of the failure.
func (t *task) join(ctx context.Context, g *group, want Group, m Member) ([]Member, int, error) {
	if want.Size < 1 {
		return nil, 0, invalidf("the size of a group must be positive, and is %d", want.Size)
	}
	if err := g.err(); err != nil {
		return nil, 0, err
	}
	if !t.leads() && !g.isComplete() {
		if err := t.learn(ctx, g, want, m); err != nil {
			return nil, 0, status.Annotate(err, "joining through the leader %s", t.Leader)
		}
	}
	if err := t.admit(g, want.Size, m); err != nil {
		return nil, 0, err
	}
	if err := await(ctx, g.fate, g.complete); err != nil {
		return nil, 0, status.Annotate(err, "waiting for %d members, with only %s here", want.Size, t.joined(g))
	}
	return g.members, g.rankOf(m.Device), nil
}

// learn joins through the leader, and keeps its answer.
func (t *task) learn(ctx context.Context, g *group, want Group, m Member) error {
	var members []Member
	err := t.ask(ctx, g.fate, t.Leader, func(ctx context.Context) (err error) {
		members, err = t.Peers.CompleteGroup(ctx, t.Leader, want, m)
		return err
	})
	if err != nil {
		return err
	}
	if len(members) != int(want.Size) {
		return status.Errorf(status.Internal, "want %d members, got %d", want.Size, len(members))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !g.isComplete() {
		g.size, g.members = want.Size, members
		close(g.complete)
	}
	return nil
}

// admit adds a device to a group, or checks that it belongs to one that is complete.
func (t *task) admit(g *group, size int32, m Member) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if g.size == 0 {
		g.size = size
	}
	switch rank := g.rankOf(m.Device); {
	case size != g.size:
		g.fail(invalidf("%s gives group %d the size %d, and another member %d", m.Device, g.key, size, g.size))
	case !g.isComplete():
		if rank >= 0 {
			g.members[rank] = m // It may have been restarted.
		} else if g.members = append(g.members, m); len(g.members) == int(size) {
			slices.SortFunc(g.members, compareMembers)
			close(g.complete)
		}
		return nil
	case rank < 0:
		return invalidf("%s is not among the %d members of group %d; use another group key", m.Device, size, g.key)
	case g.members[rank].Incarnation != m.Incarnation:
		g.fail(status.Errorf(status.FailedPrecondition,
			"%s has been restarted since group %d was formed; restart the others, or use a new group key",
			m.Device, g.key))
	}
	return g.err()
}

func (t *task) joined(g *group) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var names []string
	for _, m := range slices.SortedFunc(slices.Values(g.members), compareMembers) {
		names = append(names, m.Device)
	}
	return strings.Join(names, ", ")
}
