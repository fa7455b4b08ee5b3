// Package insight reads patterns out of recorded work: changes in an agent's behaviour, what
// skills go with better reports, and workflows that recur. None of it takes part in a verdict.
package insight

import "math"

// Trend is what a comparison of two rates shows.
type Trend string

// The trends.
const (
	TooFew            Trend = "too_few"
	NoClearDifference Trend = "no_clear_difference"
	Worse             Trend = "worse"
	Better            Trend = "better"
)

// Proportion is how often something happened.
type Proportion struct{ Count, Total int }

// Rate is 0 when there was no occasion.
func (p Proportion) Rate() float64 { return float64(p.Count) / float64(max(p.Total, 1)) }

func (p *Proportion) add(happened bool) {
	p.Total++
	if happened {
		p.Count++
	}
}

// logLikelihood is that of the proportion under its own rate.
func (p Proportion) logLikelihood() float64 {
	if p.Count == 0 || p.Count == p.Total {
		return 0
	}
	return float64(p.Count)*math.Log(p.Rate()) + float64(p.Total-p.Count)*math.Log(1-p.Rate())
}

// likelihoodRatioZ is the signed root of the G statistic. Far out in the tail, and with rare
// events, it is much nearer to normal than the usual z of two proportions.
func likelihoodRatioZ(baseline, observed Proportion) float64 {
	pooled := Proportion{baseline.Count + observed.Count, baseline.Total + observed.Total}
	g := 2 * (baseline.logLikelihood() + observed.logLikelihood() - pooled.logLikelihood())
	if g <= 0 {
		return 0
	}
	return math.Copysign(math.Sqrt(g), observed.Rate()-baseline.Rate())
}

// A sample is one side of a test. repeats counts the events that directly followed another.
type sample struct {
	Proportion
	repeats int
}

// burstiness is the factor by which runs inflate the variance of a count, taking each side for a
// two-state Markov chain. An agent that is denied tends to try again, and that is not new evidence.
func burstiness(sides ...sample) float64 {
	var excess, maxExcess float64
	for _, side := range sides {
		byChance := float64(side.Count) * side.Rate()
		excess, maxExcess = excess+float64(side.repeats)-byChance, maxExcess+float64(side.Count)-byChance
	}
	correlation := min(max(excess/max(maxExcess, 1), 0), 0.9)
	return (1 + correlation) / (1 - correlation)
}
