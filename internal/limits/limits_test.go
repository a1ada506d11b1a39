package limits

import (
	"math"
	"runtime"
	"testing"

	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestDefaultsAndExtremes(t *testing.T) {
	defer Pretend(1 << 29)()
	if l := (Limits{Nodes: -1}); l.MaxMemory() != 1<<28 || l.MaxNodes() != 2_000_000 || l.MaxDepth() != 256 {
		t.Errorf("got the defaults %d, %d and %d", l.MaxMemory(), l.MaxNodes(), l.MaxDepth())
	}
	lifted := Limits{Memory: math.MaxInt64, Depth: math.MaxInt}
	statustest.Want(t, lifted.CheckMemory("x", 1<<29), status.ResourceExhausted, "the machine has 512 MiB")
	statustest.Want(t, lifted.CheckDepth(10_001), status.Unimplemented, "10000")
	statustest.Want(t, new(Meter).Spend(&lifted, math.MaxInt), status.ResourceExhausted)
}

func TestTheHeapCountsAgainstTheMachine(t *testing.T) {
	defer Pretend(128 << 20)()
	kept := make([]byte, 64<<20)
	statustest.Want(t, CheckRoom("x", 64<<20), status.ResourceExhausted, "no room for x")
	runtime.KeepAlive(kept)
	statustest.Want(t, CheckRoom("x", 64<<20), status.OK)
}

func TestMeter(t *testing.T) {
	const piece, pieces = 1 << 18, 256
	// run allocates pieces, keeps the last few, and returns how many it got.
	run := func(m *Meter, keep int) int {
		runtime.GC()
		m.Begin()
		kept := make([][]byte, keep)
		defer runtime.KeepAlive(kept)
		for i := range pieces {
			if m.Spend(&Limits{Memory: 32 * piece}, piece) != nil {
				return i
			}
			kept[i%keep] = make([]byte, piece)
		}
		return pieces
	}
	var m Meter
	for range 2 {
		if got := run(&m, pieces); got < 32 || got > 40 {
			t.Errorf("a run that keeps all got %d pieces, want about 32", got)
		}
		if got := run(&m, 16); got != pieces {
			t.Errorf("a run that keeps half its limit was stopped after %d pieces", got)
		}
	}
}

func TestARunIsNotBlamedForOthers(t *testing.T) {
	var m Meter
	m.Begin()
	l := &Limits{Memory: 4 << 20}
	statustest.Want(t, m.Spend(l, 1<<20), status.OK)
	others := make([]byte, 32<<20)
	statustest.Want(t, m.Spend(l, 1<<20), status.OK)
	runtime.KeepAlive(others)
}
