package device_test

import (
	"testing"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func parse(t *testing.T, text string) device.Name {
	t.Helper()
	name, err := device.ParseName(text)
	if err != nil {
		t.Fatal(err)
	}
	return name
}

func TestNamesTakeTheirPresentForm(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "/": "", "/job:*/task:*": "", "/cpu:1": "/device:CPU:1", "CPU:1": "/device:CPU:1", "gpu": "/device:GPU:*",
		"/device:cpu:0": "/device:CPU:0", "device:XLA_CPU:2": "/device:XLA_CPU:2", "/device:*:3": "/device:*:3",
		"/task:1/job:ps_2": "/job:ps_2/task:1", "/job:w/replica:0/task:7/gpu:*": "/job:w/replica:0/task:7/device:GPU:*",
	} {
		name := parse(t, text)
		if name.String() != want || parse(t, want) != name {
			t.Errorf("%q became %q, want %q", text, name, want)
		}
	}
}

func TestMalformedNames(t *testing.T) {
	for _, text := range []string{
		"not a device", "worker", "/job:", "/job:1st", "/job:a b", "/task:-1", "/task:x", "/task", "/device:", "CPU:",
		"/device:CPU:0:1", "CPU:+1", "CPU:99999999999", "//", "/job:a/", " CPU:0", "*", "0", "/job:é",
	} {
		_, err := device.ParseName(text)
		statustest.Want(t, err, status.InvalidArgument, "is not a device name")
	}
}

func TestPartsOfAName(t *testing.T) {
	name := parse(t, "/job:worker/replica:2/task:0/device:GPU:3")
	replica, _ := name.Replica()
	task, hasTask := name.Task()
	index, _ := name.Index()
	if name.Job() != "worker" || replica != 2 || task != 0 || !hasTask || name.Type() != "GPU" || index != 3 {
		t.Errorf("%v has the wrong parts", name)
	}
	process := name.Process()
	if _, has := process.Index(); has || process.Full() || !name.Full() ||
		process.String() != "/job:worker/replica:2/task:0" {
		t.Errorf("the process of %v is %v", name, process)
	}
}

func TestMatchingAndMerging(t *testing.T) {
	full := parse(t, "/job:worker/replica:0/task:1/device:CPU:0")
	for text, want := range map[string]bool{
		"": true, "/job:worker": true, "/task:1/cpu:0": true, "CPU": true, "/task:0": false, "GPU:0": false, "/job:ps": false,
	} {
		if got := parse(t, text).Matches(full); got != want {
			t.Errorf("%q matches: %v", text, got)
		}
	}
	if full.Matches(parse(t, "/job:worker")) {
		t.Error("a full name matches a partial one")
	}
	if got := full.Merge(parse(t, "/task:0/device:GPU")).String(); got != "/job:worker/replica:0/task:0/device:GPU:0" {
		t.Errorf("merged to %s", got)
	}
}
