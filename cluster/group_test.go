package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/nettest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// places returns the options of a chief and of n-1 workers on loopback, and has the test look for leaks at its end.
func places(t testing.TB, n int) []GroupOptions {
	leaktest.Watch(t)
	spec, all := Spec{"ps": {"127.0.0.1:1"}}, make([]GroupOptions, n)
	for rank := range all {
		listener := nettest.Listen(t)
		job := []string{"chief", "worker"}[min(rank, 1)]
		all[rank] = GroupOptions{Config: &Config{Cluster: spec, Job: job, Task: len(spec[job])}, Listener: listener}
		spec[job] = append(spec[job], listener.Addr().String())
	}
	return all
}

func asMembers(t testing.TB, all []GroupOptions, body func(g *Group, s *eager.Scope)) {
	var members sync.WaitGroup
	for rank, options := range all {
		members.Go(func() {
			g, err := JoinGroup(t.Context(), options)
			if err != nil {
				t.Error(err)
				return
			}
			defer func() { statustest.Want(t, g.Close(), status.OK) }()
			if g.Rank() != rank || g.Size() != len(all) {
				t.Errorf("got rank %d of %d, want %d of %d", g.Rank(), g.Size(), rank, len(all))
			}
			body(g, g.NewScope(t.Context()))
		})
	}
	members.Wait()
}

func TestGroupCallsInEveryWay(t *testing.T) {
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		asMembers(t, places(t, 3), func(g *Group, s *eager.Scope) {
			f := way(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
				return slices.Concat(g.Sum(s, in...), g.Mean(s, in[0]), g.Broadcast(s, in...),
					[]*eager.Handle{g.Gather(s, in[0])})
			})
			for round := range 2 {
				r, k := float32(g.Rank()), float32(round)
				got, err := f(s, [][]float32{{r, k}}, int64(g.Rank()+5), 2*r+1, op.Zeros(s, tensor.Float32, 0, 2))
				if err != nil {
					t.Error(err)
					return
				}
				empty := op.Zeros(s, tensor.Float32, 0, 2)
				for i, want := range []eager.Operand{
					[][]float32{{3, 3 * k}}, int64(18), 9.0, empty, [][]float32{{1, k}},
					[][]float32{{0, k}}, int64(5), 1.0, empty, [][]float32{{0, k}, {1, k}, {2, k}},
				} {
					eagertest.Close(t, got[i], want, 0)
				}
			}
		})
	})
}

func TestGradientsPassThroughAGroup(t *testing.T) {
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		asMembers(t, places(t, 2), func(g *Group, s *eager.Scope) {
			r := float32(g.Rank())
			got, err := way(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
				s, tape := grad.Record(s)
				tape.Watch(in[0], in[1], in[2])
				sum, mean := g.Sum(s, in[0], in[1]), g.Mean(s, in[1])[0]
				all := op.Concat(s, 0, sum[0], mean, g.Gather(s, in[2]))
				gradients, err := tape.Gradient(op.Sum(s, op.Mul(s, all, []float32{1 + r, 4 * r, 5 + r, 7 + r})), in)
				if err != nil {
					return []*eager.Handle{eager.Poison(err)}
				}
				return gradients
			})(s, []float32{1}, []float32{2}, []float32{3})
			if err != nil {
				t.Error(err)
				return
			}
			for i, want := range []float32{3, 2, 11 + 4*r} {
				eagertest.Close(t, got[i], []float32{want}, 0)
			}
		})
	})
}

func TestSmallTensorsTravelTogether(t *testing.T) {
	s := eager.NewScope(t.Context())
	small, full := op.Const(s, 1.0), op.Zeros(s, tensor.Float32, largestPacked/4)
	xs := []*eager.Handle{small, nil, op.Const(s, 1), op.Zeros(s, tensor.Float64, largestPacked/4), small}
	got := fmt.Sprint(buckets(append(xs, slices.Repeat([]*eager.Handle{full}, 17)...)))
	if want := "[[0 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19] [2] [3] [20 21]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSynchronizeOverMutualTLS(t *testing.T) {
	all, secure := places(t, 2), selfSigned(t)
	all[0].TLS, all[1].Config.TLS = secure, secure
	asMembers(t, all, func(g *Group, s *eager.Scope) {
		const long = 5 << 20 // It is still on its way when the chief closes.
		variables := map[string]*eager.Variable{
			"steps": eager.NewVariable(s, "steps", int64(7+g.Rank())),
			"on":    eager.NewVariable(s, "on", g.Rank() == 0),
			"w":     eager.NewVariable(s, "w", op.Fill(s, float32(1+g.Rank()), long)),
		}
		if means := g.Mean(s, nil, op.Const(s, 1.0)); means[0] != nil {
			t.Errorf("nil has become %v", means[0])
		}
		statustest.Want(t, g.Synchronize(s, variables), status.OK)
		eagertest.Close(t, variables["steps"], int64(7), 0)
		eagertest.Close(t, variables["on"], true, 0)
		eagertest.Close(t, op.Max(s, variables["w"]), 1.0, 0)
	})
}

func TestOneMembersFailureReachesAll(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var cases sync.WaitGroup // They overlap, since a member that only sends waits a second before it asks.
	for _, c := range []struct {
		instead   func(g *Group, s *eager.Scope)
		code      status.Code
		complaint string
	}{
		{func(g *Group, s *eager.Scope) { g.Sum(s, op.Const(s, []float32{1, 2})) }, status.InvalidArgument, "[2]"},
		{func(g *Group, s *eager.Scope) { g.Mean(s, op.Const(s, 1.0)) }, status.InvalidArgument, "by Add and Div"},
		{func(g *Group, s *eager.Scope) { g.Broadcast(s, op.Const(s, 1.0)) }, status.InvalidArgument, "broadcast"},
		{func(g *Group, s *eager.Scope) { g.Sum(s, op.Const(s, "text")) }, status.InvalidArgument, "string"},
		{func(g *Group, s *eager.Scope) { g.Sum(s, op.Add(s, 1, "x")) }, status.InvalidArgument, "has failed"},
		{func(g *Group, s *eager.Scope) { g.Gather(eager.NewScope(ended), 1) }, status.InvalidArgument, "NewScope"},
		{func(g *Group, s *eager.Scope) { g.Sum(s.WithContext(ended), op.Const(s, 1.0)) }, status.Cancelled, "stopped"},
		{func(g *Group, _ *eager.Scope) { _ = g.Close() }, status.Unavailable, ""},
		{func(g *Group, _ *eager.Scope) { g.host.Server.Close() }, status.Unavailable, ""},
	} {
		for odd := range 2 {
			var joined, told sync.WaitGroup
			joined.Add(2)
			told.Add(2)
			all, body := places(t, 2), func(g *Group, s *eager.Scope) {
				joined.Done()
				joined.Wait()
				if g.Rank() == odd {
					c.instead(g, s)
				} else {
					for range 2 {
						statustest.Want(t, g.Sum(s, op.Const(s, 1.0))[0].Err(), c.code, c.complaint)
					}
				}
				told.Done()
				told.Wait()
			}
			cases.Go(func() { asMembers(t, all, body) })
		}
	}
	cases.Wait()
}

func TestASilentMemberTimesTheOthersOut(t *testing.T) {
	turns := [3]chan struct{}{make(chan struct{}), make(chan struct{}), make(chan struct{})}
	asMembers(t, places(t, 2), func(g *Group, s *eager.Scope) {
		if g.Rank() == 1 {
			close(turns[0]) // A failure before it has joined would be that of JoinGroup.
		}
		if <-turns[g.Rank()]; g.Rank() == 0 {
			g.timeout = 20 * time.Millisecond
		}
		statustest.Want(t, g.Sum(s, op.Const(s, 1.0))[0].Err(), status.DeadlineExceeded, "gave up after")
		close(turns[g.Rank()+1])
		<-turns[2]
	})
}

func TestJoiningWaitsForTheLeader(t *testing.T) {
	all := places(t, 2)
	_ = all[0].Listener.Close() // Its address is free again.
	all[0].Listener = nil
	joined := make(chan *Group)
	go func() {
		g, err := JoinGroup(t.Context(), all[1])
		statustest.Want(t, err, status.OK)
		joined <- g
	}()
	time.Sleep(20 * time.Millisecond) // Either order must work.
	leader, err := JoinGroup(t.Context(), all[0])
	if err != nil {
		t.Fatal(err)
	}
	statustest.Want(t, errors.Join((<-joined).Close(), leader.Close()), status.OK)
}

func TestJoiningFails(t *testing.T) {
	join := func(options GroupOptions, timeout time.Duration) error {
		options.Timeout = timeout
		_, err := JoinGroup(t.Context(), options)
		return err
	}
	for rank, parts := range [][]string{{"2 members, with only /job:chief"}, {"the leader /job:chief", "refused"}} {
		nettest.WantAtTimeout(t, func(timeout time.Duration) error {
			all := places(t, 2)
			_ = all[1-rank].Listener.Close() // That member never comes.
			return join(all[rank], timeout)
		}, status.DeadlineExceeded, parts...)
	}
	nettest.WantAtTimeout(t, func(timeout time.Duration) error {
		all := places(t, 2)
		all[0].TLS, all[1].TLS = selfSigned(t), &tls.Config{InsecureSkipVerify: true}
		var both sync.WaitGroup
		defer both.Wait()
		both.Go(func() { statustest.Want(t, join(all[1], timeout), status.DeadlineExceeded) })
		return join(all[0], timeout)
	}, status.DeadlineExceeded, "with only /job:chief")

	all := places(t, 1)
	all[0].Config.Job = "ps"
	statustest.Want(t, join(all[0], 0), status.InvalidArgument, `"ps"`)
	t.Setenv("TF_CONFIG", "{")
	statustest.Want(t, join(GroupOptions{}, 0), status.InvalidArgument, "TF_CONFIG")
}

func BenchmarkGroupSum(b *testing.B) {
	for _, length := range []int{1, 1 << 18, 1 << 24} {
		b.Run(fmt.Sprint(4*length, "B"), func(b *testing.B) {
			asMembers(b, places(b, 2), func(g *Group, s *eager.Scope) {
				x := op.Ones(s, tensor.Float32, length)
				for range b.N {
					if err := s.Step(func(s *eager.Scope) error { return g.Sum(s, x)[0].Err() }); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
