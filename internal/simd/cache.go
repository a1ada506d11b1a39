package simd

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// Block sizes are tuned for a second-level cache of tunedCache bytes, and are kept on a larger one. That size is
// also assumed where the system doesn't tell.
const leastCache, tunedCache = 256 << 10, 1 << 20

// FitCache shrinks a block that is meant to stay in a core's second-level cache, if this processor's is small.
func FitCache(size int) int { return size * (cacheSize() >> 16) / (tunedCache >> 16) }

var cacheSize = sync.OnceValue(func() int { return readCacheSize(os.DirFS("/sys/devices/system/cpu/cpu0/cache")) })

// readCacheSize finds the second level in Linux's description of a core's caches.
func readCacheSize(caches fs.FS) int {
	for index := range 4 {
		read := func(name string) string {
			text, _ := fs.ReadFile(caches, fmt.Sprintf("index%d/%s", index, name)) // What is missing matches nothing.
			return strings.TrimSpace(string(text))
		}
		if read("level") != "2" {
			continue
		}
		var kibibytes uint16
		if _, err := fmt.Sscanf(read("size"), "%dK", &kibibytes); err == nil && kibibytes > 0 {
			return min(max(int(kibibytes)<<10, leastCache), tunedCache)
		}
	}
	return tunedCache
}
