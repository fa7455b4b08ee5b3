package cache_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/internal/cache"
)

func TestTheLeastRecentlyUsedMakeRoom(t *testing.T) {
	c := cache.New[string, int](10)
	held := func() (keys string) {
		for _, key := range []string{"a", "b", "c", "d"} {
			if _, ok := c.Get(key); ok {
				keys += key
			}
		}
		return keys
	}
	c.Put("a", 1, 4)
	c.Put("b", 2, 4)
	c.Put("a", 3, 4)
	c.Put("c", 4, 4)
	assert.Equal(t, "ac", held())

	value, _ := c.Take("a")
	assert.Equal(t, 3, value)
	c.Put("d", 5, 6)
	assert.Equal(t, "cd", held(), "what is taken or replaced gives its room back")

	c.Put("c", 6, 11)
	assert.Equal(t, "d", held(), "a value that is too large leaves no older one behind")
}
