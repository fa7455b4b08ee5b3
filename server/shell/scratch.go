package shell

// scratchWords is room for the words of an ordinary command line, and again for its operands.
const scratchWords = 128

// scratch is the memory that an analyzer reuses from one command to the next. Effects never points into it.
type scratch struct {
	words   slab[word]
	options slab[option]
	calls   slab[call]
}

func newScratch() *scratch {
	return &scratch{words: make(slab[word], 0, scratchWords), options: make(slab[option], 0, scratchWords/2), calls: make(slab[call], 0, 8)}
}

func (s *scratch) reset() {
	s.words.reset()
	s.options.reset()
	s.calls.reset()
}

// A slab hands out each part of its array once between resets, and then falls back on the heap.
type slab[T any] []T

// take returns an empty slice with room for n items.
func (s *slab[T]) take(n int) []T {
	used := len(*s)
	if used+n > cap(*s) {
		return make([]T, 0, n)
	}
	*s = (*s)[:used+n]
	return (*s)[used:used:len(*s)]
}

func (s *slab[T]) reset() {
	clear(*s)
	*s = (*s)[:0]
}
