package limits

import (
	"testing"
	"testing/fstest"
)

func TestGroupMemory(t *testing.T) {
	cases := map[string]uint64{"0::/a/b\n": 300, "0::/\n": 500, "5:cpu:/a\n4:memory:/elsewhere\n": 700}
	for groups, want := range cases {
		root := fstest.MapFS{
			"proc/self/cgroup":                           {Data: []byte(groups)},
			"sys/fs/cgroup/memory.max":                   {Data: []byte("500\n")},
			"sys/fs/cgroup/a/memory.max":                 {Data: []byte("300\n")},
			"sys/fs/cgroup/a/b/memory.max":               {Data: []byte("max\n")},
			"sys/fs/cgroup/memory/memory.limit_in_bytes": {Data: []byte("700\n")},
		}
		if got := groupMemory(root); got != want {
			t.Errorf("%q: got %d, want %d", groups, got, want)
		}
	}
}
