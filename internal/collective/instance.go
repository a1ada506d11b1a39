package collective

import (
	"context"

	"github.com/tenon-ml/tenon/status"
)

// NoSource is the source of what is no broadcast.
const NoSource = -1

// instance is what a task knows under an instance key. It is made on first mention, and dropped when it holds nothing.
type instance struct {
	fate
	group *group
	key   int32
	users int

	meeting  *meeting              // On the leader, until every member has arrived.
	resolved map[string]resolution // By device. The leader is asked only once for a key that is used again.
	running  map[string]bool       // By device and pass of a loop.
	slots    map[buffer]*slot
}

type resolution struct {
	Signature
	source int
}

// meeting is where the leader compares the members' calls.
type meeting struct {
	first   Arrival
	arrived map[int]bool
	source  int
	full    chan struct{}
}

func (t *task) enter(groupKey, key int32) *instance {
	g := t.group(groupKey)
	t.mu.Lock()
	defer t.mu.Unlock()
	in := g.instances[key]
	if in == nil {
		in = &instance{
			fate: newFate(g.ctx), group: g, key: key,
			resolved: map[string]resolution{}, running: map[string]bool{}, slots: map[buffer]*slot{},
		}
		g.instances[key] = in
	}
	in.users++
	return in
}

func (t *task) leave(in *instance) {
	t.mu.Lock()
	defer t.mu.Unlock()
	empty := in.err() == nil && in.meeting == nil && len(in.resolved) == 0
	if in.users--; in.users == 0 && (empty || in.group.err() != nil) {
		delete(in.group.instances, in.key)
		in.fail(nil) // The group's context lets go of it.
	}
}

// CompleteInstance checks another task's call against the others of an instance that r leads. For a broadcast it waits
// for them all, and returns the rank of the source.
func (r *Runtime) CompleteInstance(ctx context.Context, a Arrival) (int, error) {
	t, err := r.leading()
	if err != nil {
		return NoSource, err
	}
	in := t.enter(a.Group.Key, a.Instance)
	defer t.leave(in)
	if g := in.group; !g.isComplete() || g.rankOf(a.Device) < 0 {
		return NoSource, status.Errorf(status.FailedPrecondition,
			"%s has not formed a group %d with %s; if the leader has been restarted, use a new group key",
			t.Task, g.key, a.Device)
	}
	source, err := t.meet(ctx, in, a, false)
	if err != nil {
		in.fail(err)
	}
	return source, err
}

// meet is the leader's side of an arrival by a member of a complete group. It waits for the others if it is told
// to, or has to find a source.
func (t *task) meet(ctx context.Context, in *instance, a Arrival, wait bool) (int, error) {
	m, first, err := t.arrive(in, a)
	if err != nil || a.Kind != Broadcast && !wait {
		return NoSource, err
	}
	var watched []Member
	if first { // If it leaves, the instance fails, so the others need not watch too.
		watched = in.group.members
	}
	if err := t.awaitMembers(ctx, in, m.full, watched...); err != nil {
		return NoSource, status.Annotate(err, "waiting for every member to arrive")
	}
	if a.Kind == Broadcast && m.source == NoSource {
		return NoSource, invalidf("every member receives, and none sends")
	}
	return m.source, nil
}

func (t *task) arrive(in *instance, a Arrival) (m *meeting, first bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := in.err(); err != nil {
		return nil, false, err
	}
	if first = in.meeting == nil; first {
		in.meeting = &meeting{first: a, arrived: map[int]bool{}, source: NoSource, full: make(chan struct{})}
	}
	m, members, rank := in.meeting, in.group.members, in.group.rankOf(a.Device)
	if !a.agrees(m.first.Signature) {
		return nil, false, invalidf("the members differ: %s runs a %v, and %s a %v",
			m.first.Device, m.first.Signature, a.Device, a.Signature)
	}
	if a.Source {
		if m.source != NoSource && m.source != rank {
			return nil, false, invalidf("both %s and %s send, and only one may", members[m.source].Device, a.Device)
		}
		m.source = rank
	}
	if m.arrived[rank] = true; len(m.arrived) == len(members) {
		in.meeting = nil
		close(m.full)
	}
	return m, first, nil
}
