package main

import "testing"

func TestLimitFlag(t *testing.T) {
	for text, want := range map[string]limitFlag{
		"memory=8GiB": {Memory: 8 << 30}, "memory=1.5m": {Memory: 3 << 19}, "memory=2 KB": {Memory: 2048},
		"memory=4096": {Memory: 4096}, "nodes=7": {Nodes: 7}, "depth=9": {Depth: 9},
		"memory=": {}, "memory=-1G": {}, "memory=NaN": {}, "memory=1GG": {}, "memory=1e30": {},
		"nodes=0": {}, "x=1": {},
	} {
		var got limitFlag
		if err := got.Set(text); got != want || (err != nil) != (want == limitFlag{}) {
			t.Errorf("%s: got %+v and %v, want %+v", text, got, err, want)
		}
	}
}
