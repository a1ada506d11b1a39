package collective

import (
	"fmt"
	"maps"
	"math"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// The results here are TensorFlow 2.19.1's, on as many logical CPUs.

type device struct {
	*opstest.Harness
	t    *testing.T
	rank int
}

// onDevices runs body on n devices of one process at once.
func onDevices(t *testing.T, n int, body func(d device)) {
	var all sync.WaitGroup
	runtime := new(collective.Runtime)
	for rank := range n {
		h := opstest.New(t, Register)
		h.Env.Collectives, h.Env.Device = runtime, fmt.Sprintf("/job:localhost/replica:0/task:0/device:CPU:%d", rank)
		all.Go(func() { body(device{h, t, rank}) })
	}
	all.Wait()
}

// once runs an op only once, where Harness.Run would repeat it.
func (d device) once(op string, attrs ops.Attrs, in ...*dense.Tensor) (*dense.Tensor, error) {
	k, err := d.Build(op, attrs, in...)
	if err != nil {
		return nil, err
	}
	out, err := ops.Eval(k, d.Env, d.Team, in...)
	if err != nil {
		return nil, err
	}
	return out[0], nil
}

func (d device) gives(want *dense.Tensor, op string, attrs ops.Attrs, in ...*dense.Tensor) {
	d.t.Helper()
	got, err := d.once(op, attrs, in...)
	if err == nil {
		err = opstest.Compare(got, want, 0)
	}
	if err != nil {
		d.t.Errorf("%s%v on device %d: %v", op, attrs, d.rank, err)
	}
}

func keyed(size, instance int32, first ...*dense.Tensor) []*dense.Tensor {
	return append(first, dense.Scalar(size), dense.Scalar[int32](1), dense.Scalar(instance))
}

func fixed(size, instance int, more ops.Attrs) ops.Attrs {
	attrs := ops.Attrs{"group_size": size, "group_key": 1, "instance_key": instance}
	maps.Copy(attrs, more)
	return attrs
}

func by(merge, final string) ops.Attrs { return ops.Attrs{"merge_op": merge, "final_op": final} }

func vector(dtype dense.DType, values ...float64) *dense.Tensor {
	t, _ := dense.New(dtype, dense.Shape{len(values)})
	for i, x := range values {
		t.SetFloat(i, x)
	}
	return t
}

func TestEveryMergeOfEveryDType(t *testing.T) {
	dtypes := []dense.DType{dense.Float16, dense.Bfloat16, dense.Float32, dense.Float64, dense.Int32, dense.Int64}
	onDevices(t, 3, func(d device) {
		instance := int32(0)
		for _, dtype := range dtypes {
			x := vector(dtype, float64(3*d.rank+3), -3)
			for _, c := range []struct {
				merge string
				want  [2]float64
			}{
				{"Add", [2]float64{18, -9}}, {"Mul", [2]float64{162, -27}},
				{"Min", [2]float64{3, -3}}, {"Max", [2]float64{9, -3}},
			} {
				instance += 2
				d.gives(vector(dtype, c.want[:]...), "CollectiveReduceV2", by(c.merge, "Id"), keyed(3, instance, x)...)
				d.gives(vector(dtype, c.want[0]/3, c.want[1]/3), "CollectiveReduceV2", by(c.merge, "Div"),
					keyed(3, instance+1, x)...)
			}
		}
	})
}

func TestRoundingAndNaN(t *testing.T) {
	onDevices(t, 3, func(d device) {
		for i, c := range []struct {
			dtype dense.DType
			want  []float64
		}{
			{dense.Float16, []float64{1001.5, 1.099609375}},
			{dense.Bfloat16, []float64{1004, 1.1015625}},
			{dense.Int64, []float64{1001, 1}},
		} {
			x := vector(c.dtype, float64(1000+d.rank), 1.1)
			d.gives(vector(c.dtype, c.want...), "CollectiveReduceV2", by("Add", "Div"), keyed(3, int32(i), x)...)
		}
	})
	onDevices(t, 2, func(d device) {
		x := dense.Vector(int32(-4+d.rank), int32(3+d.rank))
		d.gives(dense.Vector[int32](-3, 3), "CollectiveReduceV2", by("Add", "Div"), keyed(2, 0, x)...)
		for i, dtype := range []dense.DType{dense.Float32, dense.Float64} {
			x := vector(dtype, 1, 1)
			x.SetFloat(d.rank, math.NaN())
			d.gives(vector(dtype, math.NaN(), math.NaN()), "CollectiveReduceV2", by("Max", "Id"),
				keyed(2, int32(1+i), x)...)
		}
	})
}

func TestBothVersionsMeet(t *testing.T) {
	onDevices(t, 2, func(d device) {
		x, truths := dense.Of([]float32{float32(d.rank), 5}, 1, 2), dense.Vector(true, false)
		sum, both := dense.Of([]float32{1, 10}, 1, 2), dense.Of([]float32{0, 5, 1, 5}, 2, 2)
		if d.rank == 0 {
			attrs := fixed(2, 1, by("Add", "Id"))
			attrs["subdiv_offsets"] = []int{0}
			d.gives(sum, "CollectiveReduce", attrs, x)
			d.gives(both, "CollectiveGather", fixed(2, 2, ops.Attrs{"shape": dense.Shape{7}}), x)
			d.gives(truths, "CollectiveBcastSend", fixed(2, 3, ops.Attrs{"shape": dense.Shape{2}}), truths)
			d.gives(truths, "CollectiveBcastRecv", fixed(2, 4, ops.Attrs{"shape": dense.Shape{2}, "T": dense.Bool}))
		} else {
			d.gives(sum, "CollectiveReduceV2", by("Add", "Id"), keyed(2, 1, x)...)
			d.gives(both, "CollectiveGatherV2", nil, keyed(2, 2, x)...)
			d.gives(truths, "CollectiveBcastRecvV2", ops.Attrs{"T": dense.Bool},
				append(keyed(2, 3), dense.Vector[int64](2))...)
			d.gives(truths, "CollectiveBcastSendV2", nil, keyed(2, 4, truths)...)
		}
		r := float32(d.rank)
		d.gives(dense.Vector(1+r, 11+r), "CollectiveAllToAllV2", nil, keyed(2, 5, dense.Vector(1+10*r, 2+10*r))...)
	})
}

func TestCommunicators(t *testing.T) {
	open := func(d device, rank int32) (*dense.Tensor, error) {
		return d.once("CollectiveInitializeCommunicator", nil, dense.Scalar[int32](1), dense.Scalar(rank),
			dense.Scalar[int32](3))
	}
	onDevices(t, 3, func(d device) {
		via, err := open(d, []int32{2, 0, 1}[d.rank])
		if err != nil {
			t.Error(err)
			return
		}
		r, all := int32(d.rank), dense.Vector[int32]()
		d.gives(dense.Scalar[int32](6), "CollectiveReduceV3", ops.Attrs{"reduction": "Mul"},
			dense.Scalar(1+r), via, all)
		d.gives(dense.Vector(10+r, 20+r, r), "CollectiveAllToAllV3", nil, dense.Vector(10*r, 10*r+1, 10*r+2), via, all)
		d.Fails(status.InvalidArgument, "CollectiveAllToAllV3", nil, dense.Vector(r), via, all)
		d.Fails(status.Unimplemented, "CollectiveAllToAllV3", nil, dense.Vector(r), via, dense.Vector(r))
		d.Fails(status.InvalidArgument, "CollectiveAllToAllV3", nil, dense.Vector(r), dense.Box(dense.Resource, 1), all)
	})
	onDevices(t, 3, func(d device) {
		_, err := open(d, 3)
		statustest.Want(t, err, status.InvalidArgument, "rank 3")
		_, err = open(d, 0)
		statustest.Want(t, err, status.InvalidArgument, "[0 0 0]")
	})
}

func TestAssignGroup(t *testing.T) {
	h, i32 := opstest.New(t, Register), dense.Scalar[int32]
	pairs := dense.Of([]int32{0, 1, 2, 3}, 2, 2)
	out := h.Run("CollectiveAssignGroupV2", nil, pairs, i32(2), i32(10))
	opstest.Equal(t, out[0], i32(2))
	opstest.Equal(t, out[1], i32(11))
	h.Fails(status.InvalidArgument, "CollectiveAssignGroupV2", nil, pairs, i32(5), i32(10))
	h.Fails(status.InvalidArgument, "CollectiveAssignGroupV2", nil, pairs, i32(2), i32(-1))
	h.Fails(status.InvalidArgument, "CollectiveAssignGroupV2", nil, dense.Of([]int32{7, 0}, 1, 2), i32(0), i32(1))
	h.Fails(status.InvalidArgument, "CollectiveAssignGroupV2", nil, dense.Vector[int32](0, 1), i32(0), i32(1))
}

func TestADeviceOnItsOwn(t *testing.T) {
	h, x := opstest.New(t, Register), dense.Of([]float32{1, 2}, 1, 2)
	opstest.Equal(t, h.Run("CollectiveReduceV2", by("Add", "Div"), keyed(1, 1, x)...)[0], x)
	for _, op := range []string{"CollectiveGatherV2", "CollectiveBcastSendV2", "CollectiveAllToAllV2"} {
		opstest.Equal(t, h.Run(op, nil, keyed(1, 1, x)...)[0], x)
		h.Fails(status.InvalidArgument, op, nil, keyed(0, 1, x)...)
		h.Fails(status.InvalidArgument, op, nil, append(keyed(1, 1, x)[:3], dense.Vector[int32](1))...)
	}
	h.Fails(status.FailedPrecondition, "CollectiveGatherV2", nil, keyed(2, 1, x)...)
	h.Fails(status.InvalidArgument, "CollectiveGatherV2", nil, keyed(1, 1, dense.Scalar[float32](1))...)
	h.Fails(status.InvalidArgument, "CollectiveAllToAllV2", nil, keyed(2, 1, x)...)
	h.Fails(status.InvalidArgument, "CollectiveBcastSend", fixed(1, 1, ops.Attrs{"shape": dense.Shape{3}}), x)
	h.Fails(status.InvalidArgument, "CollectiveBcastSend", fixed(1, 1<<32, ops.Attrs{"shape": x.Shape()}), x)
	h.Fails(status.InvalidArgument, "CollectiveBcastRecv",
		fixed(1, 1, ops.Attrs{"shape": dense.Shape{-1}, "T": dense.Bool}))

	h.Env.Collectives = new(collective.Runtime)
	h.Fails(status.DeadlineExceeded, "CollectiveGatherV2", ops.Attrs{"timeout_seconds": 0.01}, keyed(2, 1, x)...)
}
