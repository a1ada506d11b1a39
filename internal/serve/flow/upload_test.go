package flow

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestOnlyAnUploadThatLagsGivesWay(t *testing.T) {
	for name, c := range map[string]struct {
		first, thenEachSecond int
		interruptible, stays  bool
	}{
		"silent": {0, 0, true, false}, "a trickle": {0, 100, true, false}, "stalled": {1 << 30, 0, true, false},
		"steady": {0, slowest, true, true}, "beyond reach": {0, 0, false, true},
	} {
		for need, ask := range map[string]func(*Gate) error{
			"place": (*Gate).Enter, "bytes": func(g *Gate) error { return g.Reserve(60) },
		} {
			t.Run(name+"/"+need, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					g, u := NewGate(1, 0, 100), new(Upload)
					statustest.Want(t, g.Enter(), status.OK)
					u.Begin(g, func() bool { return c.interruptible })
					statustest.Want(t, u.Reserve(60), status.OK)
					u.Arrived(c.first)
					statustest.Want(t, ask(g), status.ResourceExhausted)
					for range 3 {
						time.Sleep(time.Second)
						u.Arrived(c.thenEachSecond)
					}
					statustest.Want(t, g.Reserve(40), status.OK) // While there is room, nothing is dropped.
					g.Free(40)
					newcomer, own := status.OK, status.DeadlineExceeded
					if c.stays {
						newcomer, own = status.ResourceExhausted, status.OK
					}
					statustest.Want(t, ask(g), newcomer)
					statustest.Want(t, u.Reserve(1), own)
					statustest.Want(t, u.End(), own)
					want := [2]int64{1, 0} // The upload's place, or the newcomer's.
					if !c.stays && need == "bytes" {
						want = [2]int64{0, 60}
					}
					u.Free()
					if got := [2]int64{g.requests.Load(), g.bytes.Load()}; got != want || g.uploads != nil {
						t.Errorf("the gate has the requests and bytes %v, want %v", got, want)
					}
				})
			})
		}
	}
}
