package device_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/devicetest"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
)

// memory is three floats that their deallocator spoils.
type memory struct {
	data  [3]float32
	freed atomic.Int32
}

func (m *memory) tensor() *dense.Tensor {
	m.data = [3]float32{1, 2, 3}
	return dense.NewForeign(dense.Float32, dense.Shape{3}, unsafe.Pointer(&m.data), func() {
		m.data = [3]float32{}
		m.freed.Add(1)
	})
}

func (m *memory) handle() *eager.Handle { return (*eager.Handle)(engine.Foreign(m.tensor())) }

func (m *memory) wantFreed(t *testing.T, want int32) {
	t.Helper()
	if got := m.freed.Load(); got != want {
		t.Errorf("the deallocator has run %d times, want %d", got, want)
	}
}

func release(h *eager.Handle) { (*engine.Handle)(h).Release() }

func TestForeignMemoryIsFreedByItsLastRelease(t *testing.T) {
	c, s := setUp(t, devicetest.NewAccelerator(gpu0))
	var m memory
	core, err := (*engine.Context)(c).Foreign("CPU:1", m.tensor())
	statustest.Want(t, err, status.OK)
	h := (*eager.Handle)(core)
	if data, size, err := core.Memory(); data != unsafe.Pointer(&m.data) || size != 12 || h.Device() != cpu1 {
		t.Errorf("got %d bytes at %p on %s: %v", size, data, h.Device(), err)
	}
	identity := eager.Trace(func(_ *eager.Scope, in []*eager.Handle) []*eager.Handle { return in })
	capturing := eager.Trace(func(*eager.Scope, []*eager.Handle) []*eager.Handle { return []*eager.Handle{h} })
	v := eager.NewVariable(s, "v", h)
	kept := []*eager.Handle{op.Reshape(s, h, 3), s.Copy(h), call(t, s, identity, h)[0], call(t, s, capturing)[0]}
	core.Retain()
	release(h)
	m.wantFreed(t, 0)
	release(h)
	m.wantFreed(t, 1)
	release(h)
	m.wantFreed(t, 1)
	for _, h := range append(kept, s.Copy(v), call(t, s, capturing)[0]) {
		is(t, h, cpu0, []float32{1, 2, 3})
	}
	statustest.Want(t, op.Neg(s, h).Err(), status.FailedPrecondition, "released")

	for _, name := range []string{"CPU:7", gpu0} {
		var refused memory
		_, err = (*engine.Context)(c).Foreign(name, refused.tensor())
		statustest.Want(t, err, status.InvalidArgument)
		refused.wantFreed(t, 1)
	}
	for _, h := range []*eager.Handle{s.Pack(1, 2), s.On(gpu0).Copy(1), s.Handle("text")} {
		_, _, err = (*engine.Handle)(h).Memory()
		statustest.Want(t, err, status.InvalidArgument)
	}
}

func TestAnExecutorRetainsWhatItIsGiven(t *testing.T) {
	for _, failure := range []error{nil, status.Errorf(status.Aborted, "no power")} {
		gpu, gate := devicetest.NewAccelerator(gpu0), make(chan struct{})
		gpu.Before = func(context.Context, *device.Op) error {
			<-gate
			return failure
		}
		_, s := setUp(t, gpu)
		executor := eager.NewExecutor(0)
		s = s.WithExecutor(executor)
		var m memory
		h := m.handle()
		release(op.Neg(s.On(gpu0), 1.0))
		negated := op.Neg(s, h)
		release(h)
		m.wantFreed(t, 0)
		close(gate)
		statustest.Want(t, executor.Wait(t.Context()), status.CodeOf(failure))
		if m.wantFreed(t, 1); gpu.Live() != 0 {
			t.Error("a result that was released while it was pending is live")
		}
		if failure == nil {
			is(t, negated, cpu0, []float32{-1, -2, -3})
			continue
		}
		var refused memory
		h = refused.handle()
		statustest.Want(t, op.Neg(s, h).Err(), status.Aborted)
		release(h)
		refused.wantFreed(t, 1)
	}
}

func TestATapeAndAPackedHandleRetain(t *testing.T) {
	_, s := setUp(t)
	var m memory
	h, v := m.handle(), eager.NewVariable(s, "v", []float32{1, 1, 1})
	recording, tape := grad.Record(s)
	product := op.Mul(recording, h, v)
	release(h)
	m.wantFreed(t, 0)
	gradients, err := tape.Gradient(product, v)
	statustest.Want(t, err, status.OK)
	m.wantFreed(t, 1)
	is(t, gradients[0], cpu0, []float32{1, 2, 3})

	var part memory
	h = part.handle()
	packed := s.Pack(h)
	release(h)
	is(t, op.Neg(s, packed), cpu0, []float32{-1, -2, -3})
	release(packed)
	part.wantFreed(t, 1)
}

func TestTheCollectorFreesWhatNobodyReleases(t *testing.T) {
	gpu := devicetest.NewAccelerator(gpu0)
	_, s := setUp(t, gpu)
	var m memory
	is(t, op.Neg(s.On(gpu0), eager.NewVariable(s.On(gpu0), "v", m.handle())), gpu0, []float32{-1, -2, -3})
	for m.freed.Load() == 0 || gpu.Live() > 0 {
		runtime.GC()
		runtime.Gosched()
	}
	m.wantFreed(t, 1)
}
