package attention

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/model"
)

// generatedRules hold invented words, as unevenly spread as real ones.
func generatedRules(n, words int) []model.Rule {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.2, 20, 50_000)
	text := func(words int) string {
		var b strings.Builder
		for i := range words {
			fmt.Fprintf(&b, "w%d ", zipf.Uint64())
			if i%12 == 11 {
				b.WriteByte('\n')
			}
		}
		return b.String()
	}
	rules := make([]model.Rule, n)
	for i := range rules {
		rules[i] = model.Rule{ID: fmt.Sprintf("g%05d", i), Description: text(12), Body: text(words)}
	}
	return rules
}

func BenchmarkIndex(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			c := constitutionOf(generatedRules(n, 700)...)
			b.ReportAllocs()
			for b.Loop() {
				NewIndex(c)
			}
		})
	}
}

func BenchmarkRoute(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			ix := NewIndex(constitutionOf(generatedRules(n, 700)...))
			request := Request{Task: generatedRules(2, 200)[1].Body}
			b.ReportAllocs()
			for b.Loop() {
				ix.Route(request)
			}
		})
	}
}

func BenchmarkTouched(b *testing.B) {
	for _, n := range []int{0, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			rules := generatedRules(n, 0)
			for i := range rules {
				rules[i].Paths = []string{fmt.Sprintf("src/service%d/**/*.go", i)}
			}
			scopes := NewScopes(constitutionOf(rules...))
			effects := &model.Effects{Writes: []model.Target{{Path: "src/service7/api/users.go"}}}
			b.ReportAllocs()
			for b.Loop() {
				scopes.Touched(effects)
			}
		})
	}
}
