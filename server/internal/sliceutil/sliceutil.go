// Package sliceutil holds what the standard slices package lacks.
package sliceutil

// Map converts every item of a list. An empty list gives nil.
func Map[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
