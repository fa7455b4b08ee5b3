package mask

import (
	"iter"
	"strings"
	"sync"
)

type hintKind uint8

const (
	hintName hintKind = iota
	hintProgram
	hintURL
	hintShape
)

// hint is a text of three bytes or more, one of which stands in or near every secret.
type hint struct {
	text string
	kind hintKind
	// find, for a shape, hides the secret whose hint is at this range. It returns the secret's end, or 0.
	find func(p *passage, start, end int) int
}

const hintBits = 13

// hintIndex finds hints by a hash of their last three bytes. Case does not count, and any digit matches any other.
type hintIndex struct {
	fold    [256]byte
	slots   [1 << hintBits]uint16
	buckets [][]hint
}

var (
	hintsOnce sync.Once
	allHints  *hintIndex
)

func hints() *hintIndex {
	hintsOnce.Do(func() { allHints = newHintIndex() })
	return allHints
}

func newHintIndex() *hintIndex {
	x := &hintIndex{buckets: make([][]hint, 1)}
	for i := range x.fold {
		switch x.fold[i] = byte(i); {
		case isUpper(x.fold[i]):
			x.fold[i] |= 0x20
		case isDigit(x.fold[i]):
			x.fold[i] = '0'
		}
	}
	x.add(hint{text: "://", kind: hintURL})
	for text := range strings.FieldsSeq(nameHints) {
		x.add(hint{text: text, kind: hintName})
	}
	for _, text := range programHints() {
		x.add(hint{text: text, kind: hintProgram})
	}
	for _, h := range shapeHints() {
		h.kind = hintShape
		x.add(h)
	}
	return x
}

func slotOf(window uint32) uint32 { return (window << 8) * 0x9E3779B1 >> (32 - hintBits) }

func (x *hintIndex) add(h hint) {
	var window uint32
	for i := range len(h.text) {
		window = window<<8 | uint32(x.fold[h.text[i]])
	}
	slot := &x.slots[slotOf(window)]
	if *slot == 0 {
		*slot, x.buckets = uint16(len(x.buckets)), append(x.buckets, nil) //nolint:gosec // There are fewer buckets than slots.
	}
	x.buckets[*slot] = append(x.buckets[*slot], h)
}

// next returns the first offset after from at which hints may end, and those hints.
func (x *hintIndex) next(text string, from int) (int, []hint) {
	window := uint32(x.fold[at(text, from-2)])<<8 | uint32(x.fold[at(text, from-1)])
	for i := from; i < len(text); i++ {
		window = window<<8 | uint32(x.fold[text[i]])
		if bucket := x.slots[slotOf(window)]; bucket != 0 {
			return i + 1, x.buckets[bucket]
		}
	}
	return 0, nil
}

func (x *hintIndex) ends(text string, h *hint) bool {
	start := len(text) - len(h.text)
	if start < 0 {
		return false
	}
	for i := range len(h.text) {
		if x.fold[text[start+i]] != x.fold[h.text[i]] {
			return false
		}
	}
	return true
}

// all yields each hint in a text, with the offset of its end.
func (x *hintIndex) all(text string) iter.Seq2[*hint, int] {
	return func(yield func(*hint, int) bool) {
		for end, bucket := x.next(text, 0); bucket != nil; end, bucket = x.next(text, end) {
			for i := range bucket {
				if x.ends(text[:end], &bucket[i]) && !yield(&bucket[i], end) {
					return
				}
			}
		}
	}
}

func (x *hintIndex) anyIn(text string) bool {
	for range x.all(text) {
		return true
	}
	return false
}
