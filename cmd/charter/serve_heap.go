package main

import (
	"os"
	"runtime"
)

// heapHeadroom is how much garbage may gather between collections, beyond what Go would allow.
const heapHeadroom = 28 << 20

// reserveHeadroom makes collections rarer until release is called. A server holds a few megabytes
// and so would collect many times a second; a higher GOGC would instead multiply a large heap.
// The reserve counts as live but is never touched, so it takes no memory itself.
func reserveHeadroom() (release func()) {
	var reserve []byte
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		reserve = make([]byte, heapHeadroom)
	}
	return func() { runtime.KeepAlive(reserve) }
}
