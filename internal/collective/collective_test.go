package collective

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestEveryKindOnEveryLayout(t *testing.T) {
	for _, layout := range [][]int{{1}, {2}, {12}, {1, 1}, {1, 1, 1}, {2, 3, 1}, slices.Repeat([]int{1}, 11)} {
		t.Run(fmt.Sprint(layout), func(t *testing.T) {
			n := newNetwork(layout...)
			size := len(n.devices)
			n.succeed(t, func(d device) (err error) {
				key := int32(0)
				twice := func(op *Op, want func(i int) int) {
					key++
					for range 2 {
						op.Out.Zero()
						err = errors.Join(err, d.expect(op, want))
					}
				}
				for _, length := range []int{0, 1, 17, 1000} {
					twice(n.op(d, Reduce, key, length), n.sum)
					rings := n.op(d, Reduce, key, length)
					rings.Subdivisions = []int{0, -1, 5}
					twice(rings, n.sum)
					twice(n.op(d, Gather, key, length), func(i int) int { return i/length*1000 + i%length })
				}
				for source := range size {
					twice(n.broadcast(d, key, source%3, source), func(i int) int { return 1000*source + i })
				}
				twice(n.op(d, AllToAll, key, 2*size), func(i int) int { return i/2*1000 + 2*d.rank + i%2 })
				return err
			})
		})
	}
}

// The keys and lengths are those that three tasks of TensorFlow 2.19.1 ask one another for. Of a reduction, these are
// the buffers of the first pass.
func TestBuffersAreTensorFlows(t *testing.T) {
	for _, c := range []struct {
		op   func(n *network, d device) *Op
		want string
	}{
		{func(n *network, d device) *Op { return n.op(d, Gather, 101, 2) },
			"7:101:0:0:0:0:0/8 7:101:0:0:0:0:1/8 7:101:0:0:0:1:1/8 7:101:0:0:0:1:2/8 " +
				"7:101:0:0:0:2:0/8 7:101:0:0:0:2:2/8"},
		{func(n *network, d device) *Op { return n.broadcast(d, 102, 2, 2) }, "7:102:0:0:0:2:0/8 7:102:0:0:0:2:1/8"},
		{func(n *network, d device) *Op { return n.op(d, AllToAll, 103, 3) },
			"7:103:0:001/4 7:103:0:002/4 7:103:0:010/4 7:103:0:012/4 7:103:0:020/4 7:103:0:021/4"},
		{func(n *network, d device) *Op {
			op := n.op(d, Reduce, 105, 100)
			op.Subdivisions = []int{0, -1}
			return op
		}, "7:105:0:0:0:0:0/128 7:105:0:0:0:0:1/128 7:105:0:0:0:1:0/128 7:105:0:0:0:1:1/128 " +
			"7:105:0:0:0:2:1/128 7:105:0:0:0:2:2/128 7:105:0:0:0:3:1/16 7:105:0:0:0:3:2/16"},
		{func(n *network, d device) *Op {
			op := n.op(d, Reduce, 107, 1)
			op.Frame, op.Iteration = 6315961604705615773, 1
			return op
		}, "7:107:6315961604705615773:1:0:0:0/4 7:107:6315961604705615773:1:0:0:1/4"},
	} {
		n := newNetwork(1, 1, 1)
		n.succeed(t, func(d device) error { return d.Run(t.Context(), c.op(n, d)) })
		slices.Sort(n.taken)
		if c.op(n, n.devices[0]).Kind == Reduce {
			n.taken = n.taken[:len(n.taken)/2]
		}
		if got := strings.Join(n.taken, " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestLargeTensorsGetMoreRings(t *testing.T) {
	members := []Member{{"/a/device:0", 1}, {"/a/device:1", 1}, {"/b/device:0", 1}, {"/b/device:1", 1}}
	out := dense.Vector(make([]byte, 9*largeChunk)...)
	for perDevice, want := range map[int][]int{0: {0}, 1: {0, -1}, 2: {0, -1, 2}} {
		c := call{op: &Op{Out: out, RingsPerDevice: perDevice}, members: members}
		if got := c.subdivisions(); !slices.Equal(got, want) {
			t.Errorf("with %d for each device: got %v, want %v", perDevice, got, want)
		}
	}
}

func TestCallsInOrderLeaveNothingBehind(t *testing.T) {
	n := newNetwork(2, 1)
	n.succeed(t, func(d device) (err error) {
		for length := range 50 {
			op := n.op(d, Reduce, 0, length)
			op.InOrder = true
			err = errors.Join(err, d.expect(op, n.sum))
		}
		return err
	})
	for name, node := range n.nodes {
		if left := node.task().groups[7].instances; len(left) > 0 {
			t.Errorf("%s still has %d instances", name, len(left))
		}
	}
}
