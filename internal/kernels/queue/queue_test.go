package queue_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// fixture is a queue of int32s.
type fixture struct {
	*testing.T
	s      *eager.Scope
	handle *eager.Handle
}

var int32s = eager.Attr{Name: "component_types", Value: []tensor.DType{tensor.Int32}}

func newQueue(t *testing.T, op string, capacity int, shapes ...tensor.Shape) fixture {
	s := eager.NewContext(eager.Config{Threads: 1}).NewScope(t.Context())
	return fixture{t, s, s.Execute(nil, op, nil, int32s, eager.Attr{Name: "capacity", Value: capacity},
		eager.Attr{Name: "shapes", Value: shapes}, eager.Attr{Name: "shared_name", Value: resource.Anonymous})[0]}
}

func (f fixture) cancellable() (fixture, func()) {
	ctx, cancel := context.WithCancel(f.Context())
	f.s = f.s.WithContext(ctx)
	return f, cancel
}

func (f fixture) put(op string, value eager.Operand, want status.Code) {
	f.Helper()
	err := f.s.Step(func(s *eager.Scope) error {
		s.Execute(nil, op, []eager.Operand{f.handle, []eager.Operand{value}})
		return nil
	})
	if status.CodeOf(err) != want {
		f.Errorf("%s: got %v, want %v", op, err, want)
	}
}

// get checks a result, as its shape and elements, or the code of its error.
func (f fixture) get(op, want string, operands ...eager.Operand) {
	f.Helper()
	attrs := []eager.Attr{int32s}
	if op == "QueueSizeV2" {
		attrs = nil
	}
	h := f.s.Execute(nil, op, append([]eager.Operand{f.handle}, operands...), attrs...)[0]
	data, err := eager.Data[int32](h)
	got := fmt.Sprint(h.Shape(), data)
	if err != nil {
		got = status.CodeOf(err).String()
	}
	if got != want {
		f.Errorf("%s: got %s (%v), want %s", op, got, err, want)
	}
}

func (f fixture) close(abort bool) {
	f.s.Execute(nil, "QueueCloseV2", []eager.Operand{f.handle},
		eager.Attr{Name: "cancel_pending_enqueues", Value: abort})
}

func TestOrderAndClosing(t *testing.T) {
	q := newQueue(t, "FIFOQueueV2", -1, tensor.Shape{2})
	q.put("QueueEnqueueV2", []int{1, 2}, status.OK)
	q.put("QueueEnqueueManyV2", [][]int{{3, 4}, {5, 6}, {7, 8}}, status.OK)
	q.put("QueueEnqueueV2", []int{1}, status.InvalidArgument)
	q.put("QueueEnqueueV2", []float32{1, 2}, status.InvalidArgument)
	q.put("QueueEnqueueManyV2", 1, status.InvalidArgument)
	q.get("QueueSizeV2", "[] [4]")
	q.get("QueueDequeueManyV2", "[2,2] [1 2 3 4]", 2)
	q.get("QueueDequeueManyV2", "[0,2] []", 0)
	q.get("QueueDequeueManyV2", "INVALID_ARGUMENT", -1)
	q.close(false)
	q.put("QueueEnqueueV2", []int{1, 2}, status.Cancelled)
	q.get("QueueDequeueManyV2", "OUT_OF_RANGE", 3)
	q.get("QueueDequeueV2", "[2] [5 6]")
	q.get("QueueDequeueUpToV2", "[1,2] [7 8]", 3)
	q.get("QueueDequeueUpToV2", "OUT_OF_RANGE", 3)
	if closed, err := eager.Item[bool](q.s.Execute(nil, "QueueIsClosedV2", []eager.Operand{q.handle})[0]); !closed {
		t.Errorf("the queue is not closed: %v", err)
	}
}

func TestPadding(t *testing.T) {
	q := newQueue(t, "PaddingFIFOQueueV2", -1, tensor.Shape{-1, -1})
	q.put("QueueEnqueueV2", [][]int{{1}, {2}}, status.OK)
	q.put("QueueEnqueueV2", [][]int{{3, 4, 5}}, status.OK)
	q.get("QueueDequeueManyV2", "[2,2,3] [1 0 0 2 0 0 3 4 5 0 0 0]", 2)
}

func TestABatchMayExceedTheCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(t, "FIFOQueueV2", 2, tensor.Shape{})
		go q.put("QueueEnqueueManyV2", []int{1, 2, 3, 4, 5, 6, 7}, status.OK)
		synctest.Wait()
		q.get("QueueSizeV2", "[] [2]")
		q.close(false)
		q.get("QueueDequeueManyV2", "[4] [1 2 3 4]", 4)
		q.get("QueueDequeueUpToV2", "[3] [5 6 7]", 4)
	})
}

func TestACancelledDequeueTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(t, "FIFOQueueV2", 1, tensor.Shape{})
		impatient, cancel := q.cancellable()
		go impatient.get("QueueDequeueManyV2", "CANCELLED", 3)
		synctest.Wait()
		go q.get("QueueDequeueV2", "[] [1]")
		q.put("QueueEnqueueManyV2", []int{1, 2}, status.OK)
		synctest.Wait()
		cancel()
		synctest.Wait()
		q.get("QueueDequeueV2", "[] [2]")
	})
}

func TestClosingEndsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		empty, full := newQueue(t, "FIFOQueueV2", 1), newQueue(t, "FIFOQueueV2", 1)
		full.put("QueueEnqueueV2", 1, status.OK)
		go empty.get("QueueDequeueV2", "OUT_OF_RANGE")
		go full.put("QueueEnqueueV2", 2, status.Cancelled)
		synctest.Wait()
		empty.close(false)
		full.close(true)
		synctest.Wait()
		full.get("QueueSizeV2", "[] [1]")
	})
}

func TestABlockedRunLetsTheModelsOtherWritersIn(t *testing.T) {
	for _, version := range []string{"", "V2"} {
		b, types := graphtest.New(), ops.Attrs{"component_types": []dense.DType{dense.Int32}}
		q := b.Op("FIFOQueue"+version, types)
		q.DType = dense.Resource
		put := b.Op("QueueEnqueue"+version, q, b.Input("x", dense.Int32))
		b.Op("Identity", 0, graphtest.After{put}, graphtest.Named("put"))
		b.Op("QueueDequeue"+version, q, types, graphtest.Named("got"))
		synctest.Test(t, func(t *testing.T) {
			model, err := tenon.LoadBytes(t.Context(), b.Bytes(), tenon.WithThreads(1))
			if err != nil {
				t.Fatal(err)
			}
			producer, _ := model.Subgraph(t.Context(), []string{"x"}, []string{"put"})
			consumer, _ := model.Subgraph(t.Context(), nil, []string{"got"})
			received := make(chan string)
			go func() {
				out, err := consumer.Run(t.Context(), nil)
				data, _ := tensor.Data[int32](out["got"])
				received <- fmt.Sprint(data, err)
			}()
			synctest.Wait()
			_, err = producer.Run(t.Context(), tenon.Tensors{"x": tensor.Scalar[int32](7)})
			if got := <-received; got != "[7] <nil>" || err != nil {
				t.Errorf("got %s, and the producer %v", got, err)
			}
		})
	}
}

func TestTheFirstFormsInAGraph(t *testing.T) {
	b, types := graphtest.New(), ops.Attrs{"component_types": []dense.DType{dense.Int32}}
	q := b.Op("PaddingFIFOQueue", types, ops.Attrs{"shapes": []dense.Shape{{}}})
	q.DType = dense.Resource
	put := b.Op("QueueEnqueueMany", q, []int{1, 2, 3})
	size := b.Op("QueueSize", q, graphtest.After{put})
	many := b.Op("QueueDequeueMany", q, 2, types, graphtest.After{size})
	closed := b.Op("QueueIsClosed", q, graphtest.After{b.Op("QueueClose", q, graphtest.After{many})})
	rest := b.Op("QueueDequeueUpTo", q, 2, types, graphtest.After{closed})
	flag := b.Op("Cast", closed, ops.Attrs{"DstT": dense.Int32})
	b.Op("ConcatV2", b.Op("Pack", size, flag), many, rest, 0, graphtest.Named("all"))
	model, err := tenon.LoadBytes(t.Context(), b.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	all, err := model.Subgraph(t.Context(), nil, []string{"all"})
	if err != nil {
		t.Fatal(err)
	}
	out, err := all.Run(t.Context(), nil)
	if got, _ := tensor.Data[int32](out["all"]); fmt.Sprint(got) != "[3 1 1 2 3]" {
		t.Errorf("got %v, %v", got, err)
	}
}
