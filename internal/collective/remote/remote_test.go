package remote

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// The calls themselves are tested through the package cluster.

func TestAnArrivalSurvivesTheWire(t *testing.T) {
	want := collective.Arrival{
		Device: "/job:a/replica:0/task:1/device:CPU:0", Group: collective.Group{Key: -7, Size: 3}, Instance: 101,
		Signature: collective.Signature{
			DType: dense.Int64, Shape: dense.Shape{2, 0}, Merge: collective.Min, Divide: true,
			Subdivisions: []int{0, -1},
		},
	}
	got, err := decodeArrival(encodeArrival(want))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestTensorFlowsNamesTellTheOps(t *testing.T) {
	for name, want := range map[string]collective.Signature{
		"CollectiveReduce: Reduce(Add,Id)":                              {Merge: collective.Add},
		"while/body/_1/while/CollectiveReduceV2: ReduceV2(Maximum,Div)": {Merge: collective.Max, Divide: true},
		"a name of another form":                                        {},
		"":                                                              {},
	} {
		got, err := decodeArrival(&cpb.CompleteInstanceRequest{Name: name})
		if err != nil || got.Merge != want.Merge || got.Divide != want.Divide {
			t.Errorf("%q gives %v and %v", name, got.Signature, err)
		}
	}
}

func TestOnlyCPUsJoin(t *testing.T) {
	for _, request := range []*cpb.CompleteGroupRequest{
		{GroupSize: 1, DeviceType: "CPU"},
		{GroupSize: 1, DeviceType: "GPU", DeviceAttributes: &pb.DeviceAttributes{Name: "/task:1/device:GPU:0"}},
	} {
		_, err := handlers{new(collective.Runtime)}.completeGroup(t.Context(), request)
		statustest.Want(t, err, status.InvalidArgument, "must be a CPU")
	}
}
