package simd

import (
	"testing"
	"testing/fstest"
)

func TestCacheSize(t *testing.T) {
	for size, want := range map[string]int{
		"512K\n": 512 << 10, "2048K\n": tunedCache, "64K\n": leastCache,
		"0K\n": tunedCache, "": tunedCache, "-1K": tunedCache, "512": tunedCache, "99999999999999999999K": tunedCache,
	} {
		caches := fstest.MapFS{
			"index0/level": {Data: []byte("1\n")}, "index0/size": {Data: []byte("32K\n")},
			"index2/level": {Data: []byte("2\n")}, "index2/size": {Data: []byte(size)},
		}
		if got := readCacheSize(caches); got != want {
			t.Errorf("a size of %q gave %d, want %d", size, got, want)
		}
	}
	if got := readCacheSize(fstest.MapFS{}); got != tunedCache {
		t.Errorf("a system that tells nothing gave %d", got)
	}
}
