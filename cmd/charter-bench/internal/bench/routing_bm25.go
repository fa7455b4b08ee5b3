package bench

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// newBM25Ranker is the baseline: textbook BM25 over the lower-case words of the whole text.
func newBM25Ranker(corpus []routingDocument) ranker {
	const k1, b = 1.2, 0.75
	type posting struct{ doc, count int32 }
	postings := map[string][]posting{}
	lengths := make([]float64, len(corpus))
	meanLength := 0.0
	for doc, d := range corpus {
		words := bm25Words(d.Name + " " + d.Description + " " + d.Body)
		for _, word := range words {
			if list := postings[word]; len(list) > 0 && list[len(list)-1].doc == int32(doc) {
				list[len(list)-1].count++
			} else {
				postings[strings.Clone(word)] = append(list, posting{int32(doc), 1})
			}
		}
		lengths[doc] = float64(len(words))
		meanLength += lengths[doc] / float64(len(corpus))
	}
	return func(task string) []int {
		scores := make([]float64, len(lengths))
		for _, word := range bm25Words(task) {
			list := postings[word]
			idf := math.Log(1 + (float64(len(lengths)-len(list))+0.5)/(float64(len(list))+0.5))
			for _, p := range list {
				count := float64(p.count)
				scores[p.doc] += idf * count * (k1 + 1) / (count + k1*(1-b+b*lengths[p.doc]/meanLength))
			}
		}
		var ranked []int
		for doc, score := range scores {
			if score > 0 {
				ranked = append(ranked, doc)
			}
		}
		slices.SortFunc(ranked, func(x, y int) int { return cmp.Or(cmp.Compare(scores[y], scores[x]), x-y) })
		return ranked[:min(len(ranked), routingBudget)]
	}
}

func bm25Words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
