// Package cache keeps the most recently used values, up to a total size.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Sized is a cache that is bounded in bytes, for values whose size is up to callers. It is safe for concurrent use.
type Sized[K comparable, V any] struct {
	mu              sync.Mutex
	entries         *simplelru.LRU[K, entry[V]]
	bytes, maxBytes int
}

type entry[V any] struct {
	value V
	bytes int
}

// New returns an empty cache.
func New[K comparable, V any](maxBytes int) *Sized[K, V] {
	c := &Sized[K, V]{maxBytes: maxBytes}
	// It fails only for a size below 1.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e entry[V]) { c.bytes -= e.bytes })
	return c
}

// Get returns the value of a key, or the zero value.
func (c *Sized[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Take is Get, and removes the value.
func (c *Sized[K, V]) Take(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Peek(key)
	c.entries.Remove(key)
	return e.value, ok
}

// Put replaces the value of a key. One that is larger than the whole cache is not kept.
func (c *Sized[K, V]) Put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Remove(key); bytes > c.maxBytes {
		return
	}
	c.entries.Add(key, entry[V]{value, bytes})
	for c.bytes += bytes; c.bytes > c.maxBytes; {
		c.entries.RemoveOldest()
	}
}
