package engine

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/ops"
)

// operationCache finds operations by keys that their users make.
type operationCache struct {
	mu    sync.RWMutex
	byKey map[string]*Operation
	limit int

	seed  maphash.Seed
	front [256]atomic.Pointer[keyed] // Recent ones by the hash of their key, which are found without the lock.
}

type keyed struct {
	key       string
	operation *Operation
}

// Cached returns the operation that has been remembered under a key, or nil.
func (c *Context) Cached(key []byte) *Operation {
	cache := &c.operations
	slot := &cache.front[maphash.Bytes(cache.seed, key)%uint64(len(cache.front))]
	if recent := slot.Load(); recent != nil && recent.key == string(key) {
		return recent.operation
	}
	cache.mu.RLock()
	defer cache.mu.RUnlock()
	o := cache.byKey[string(key)]
	if o != nil {
		slot.Store(&keyed{string(key), o})
	}
	return o
}

// Remember builds an operation and caches it under a key that tells it from all others.
func (c *Context) Remember(key string, n *ops.Node) (*Operation, error) {
	const room = 4096
	n.Off = c.config.Off
	o, err := NewPortableOperation(n)
	if err != nil || o.kernel == nil { // A kernel may be registered later.
		return o, err
	}
	cache := &c.operations
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if first := cache.byKey[key]; first != nil {
		return first, nil
	}
	if len(cache.byKey) >= cache.limit {
		cache.forget()
		cache.limit = len(cache.byKey) + room
	}
	cache.byKey[key] = o
	return o, nil
}

// forget keeps only the kernels whose state shows in their results: those of seeded random ops.
func (cache *operationCache) forget() {
	kept := map[string]*Operation{}
	for key, o := range cache.byKey {
		if o.seeded() {
			kept[key] = o
		}
	}
	cache.byKey = kept
	for i := range cache.front {
		cache.front[i].Store(nil)
	}
}

// ClearCaches drops the cached kernels, which changes no result.
func (c *Context) ClearCaches() {
	c.operations.mu.Lock()
	defer c.operations.mu.Unlock()
	c.operations.forget()
}
