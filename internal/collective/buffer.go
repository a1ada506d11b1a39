package collective

import (
	"context"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/status"
)

// slot is where the giver and the taker of a buffer meet. Whichever comes first makes it.
type slot struct {
	data           []byte
	given, wanted  bool
	offered, taken chan struct{}
}

// buffer names what a device offers. The keys of an all-to-all run numbers together, and so are not enough.
type buffer struct{ giver, key string }

func (b buffer) String() string { return b.key }

// slot is called with the task's lock held.
func (in *instance) slot(key buffer) *slot {
	if in.slots[key] == nil {
		in.slots[key] = &slot{offered: make(chan struct{}), taken: make(chan struct{})}
	}
	return in.slots[key]
}

// key returns the name of a buffer of the call.
func (c *call) key(numbers ...int) string {
	key := []byte(c.prefix)
	for _, n := range numbers {
		key = strconv.AppendInt(append(key, ':'), int64(n), 10)
	}
	return string(key)
}

// give offers data to the member of a rank, and waits until that has taken it. Nothing reads data afterwards.
func (c *call) give(to int, name string, data []byte) error {
	t, in, key := c.task, c.instance, buffer{c.me.Device, name}
	t.mu.Lock()
	s := in.slot(key)
	if s.given {
		t.mu.Unlock()
		return status.Errorf(status.Internal, "the buffer %s is offered twice", key)
	}
	s.data, s.given = data, true
	close(s.offered)
	t.mu.Unlock()

	err := t.awaitMembers(in.ctx, in, s.taken, c.members[to])
	if err == nil {
		return nil
	}
	t.mu.Lock()
	claimed := in.slots[key] != s
	if !claimed {
		delete(in.slots, key)
	}
	t.mu.Unlock()
	if claimed {
		<-s.taken // It is being copied.
	}
	return status.Annotate(err, "sending to %s", c.members[to].Device)
}

// take fills into with what the member of a rank offers.
func (c *call) take(from int, key string, into []byte) (err error) {
	t, in, giver := c.task, c.instance, c.members[from]
	if giver.Task() == t.Task {
		err = t.take(in.ctx, in, buffer{giver.Device, key}, len(into), func(data []byte) { copy(into, data) })
	} else {
		err = t.ask(in.ctx, in.fate, giver.Task(), func(ctx context.Context) error {
			return t.Peers.Take(ctx, giver, c.me, key, into)
		})
	}
	return status.Annotate(err, "receiving from %s", giver.Device)
}

// Take waits for a buffer that a member here offers to another task, and calls use with it. The buffer must have the
// given length, and is valid only during that call.
func (r *Runtime) Take(ctx context.Context, from Member, key string, length int, use func(data []byte)) error {
	t := r.task()
	if from != t.member(from.Device) {
		return status.Errorf(status.FailedPrecondition,
			"%s has no device %s of that incarnation; it may have been restarted", t.Task, from.Device)
	}
	var keys [2]int32
	rest := key
	for i := range keys {
		var field string
		field, rest, _ = strings.Cut(rest, ":")
		n, err := strconv.ParseInt(field, 10, 32)
		if err != nil {
			return invalidf("want a buffer key that begins with a group key and an instance key, got %q", key)
		}
		keys[i] = int32(n)
	}
	in := t.enter(keys[0], keys[1])
	defer t.leave(in)
	return t.take(ctx, in, buffer{from.Device, key}, length, use)
}

func (t *task) take(ctx context.Context, in *instance, key buffer, length int, use func(data []byte)) error {
	t.mu.Lock()
	s := in.slot(key)
	if s.wanted {
		t.mu.Unlock()
		return status.Errorf(status.Aborted, "the buffer %s has been asked for twice", key)
	}
	s.wanted = true
	t.mu.Unlock()

	err := await(ctx, in.fate, s.offered)
	if err == nil && len(s.data) != length {
		err = invalidf("the members differ: one offers %d bytes as %s, and another wants %d", len(s.data), key, length)
		in.fail(err)
	}
	t.mu.Lock()
	switch s.wanted = false; {
	case in.slots[key] != s:
		err = status.Errorf(status.Aborted, "the buffer %s has been withdrawn", key)
	case err == nil || !s.given:
		delete(in.slots, key)
	}
	t.mu.Unlock()
	if err != nil {
		if cause := in.err(); cause != nil {
			return cause
		}
		return err
	}
	defer close(s.taken)
	use(s.data)
	return nil
}
