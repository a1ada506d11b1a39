package limits

import "testing"

func TestSet(t *testing.T) {
	for text, want := range map[string]Limits{
		"memory=8GiB": {Memory: 8 << 30}, "memory=1.5m": {Memory: 3 << 19}, "memory=2 KB": {Memory: 2048},
		"memory=4096": {Memory: 4096}, "nodes=7": {Nodes: 7}, "depth=9, nodes=7": {Nodes: 7, Depth: 9},
		"memory=": {}, "memory=-1G": {}, "memory=NaN": {}, "memory=1GG": {}, "memory=1e30": {},
		"nodes=0": {}, "x=1": {}, "nodes=7,": {}, "": {},
	} {
		var got Limits
		if err := got.Set(text); got != want || (err != nil) != (want == Limits{}) {
			t.Errorf("%s: got %+v and %v, want %+v", text, got, err, want)
		}
	}
}
