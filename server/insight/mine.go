package insight

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// These bound the search, and so keep its time linear in the steps read.
const (
	maxDrafts       = 20
	maxPatternSteps = 12
	maxSubcommands  = 2
	// maxGap is how far apart two steps of a workflow may be.
	maxGap = 10
)

// keptShare of a pattern's first sessions must have every step that it gains. Less would let in noise.
const keptShare = 0.75

var subcommandLike = model.LazyRegexp(`^[a-z][a-z0-9:_-]*$|\.(?:py|sh|js|ts|rb)$`)

// assignShapes tells a subcommand from an operand by use: "publish" follows "blog" again and
// again, while the name of the post that follows it is new each time.
func assignShapes(runs []run, minSessions int) {
	var open []*step
	for _, r := range runs {
		for i := range r.steps {
			r.steps[i].fixed, open = 1, append(open, &r.steps[i])
		}
	}
	all := slices.Clone(open)
	for range maxSubcommands {
		open = slices.DeleteFunc(open, func(s *step) bool {
			next := s.words[s.program+s.fixed:]
			return len(next) == 0 || next[0].label != "" || next[0].opaque || !subcommandLike().MatchString(next[0].value)
		})
		open = fixSubcommands(open, minSessions)
	}
	for _, s := range all {
		shape := []string{s.title()}
		for _, w := range s.words {
			shape = append(shape, w.label, strconv.FormatBool(w.isOption()))
		}
		s.shape = strings.Join(shape, "\x00")
	}
}

// fixSubcommands fixes the next word wherever most of its uses are of values that recur, and returns those steps.
func fixSubcommands(steps []*step, often int) []*step {
	next := func(s *step) [2]string { return [2]string{s.title(), s.words[s.program+s.fixed].value} }
	uses := map[[2]string]int{}
	for _, s := range steps {
		uses[next(s)]++
	}
	balance := map[string]int{}
	for words, n := range uses {
		if n < often {
			n = -n
		}
		balance[words[0]] += n
	}
	steps = slices.DeleteFunc(steps, func(s *step) bool { return balance[s.title()] <= 0 })
	for _, s := range steps {
		s.fixed++
	}
	return steps
}

// An occurrence is a pattern's steps within one run, in order.
type occurrence struct {
	*run
	at []int
}

// A pattern is occurrences of the same shapes, one for each session that has it.
type pattern []occurrence

// column returns the pattern's ith step as each session ran it.
func (p pattern) column(i int) []*step {
	steps := make([]*step, len(p))
	for j, o := range p {
		steps[j] = &o.steps[o.at[i]]
	}
	return steps
}

func (o occurrence) shapes() []string {
	shapes := make([]string, len(o.at))
	for i, at := range o.at {
		shapes[i] = o.steps[at].shape
	}
	return shapes
}

// mine grows a pattern from each shape that recurs, and returns the distinct ones, the largest first.
func mine(runs []run, minSessions int) []pattern {
	seeds := map[string]pattern{}
	for r := range runs {
		for i, s := range slices.Backward(runs[r].steps) {
			if seed := seeds[s.shape]; len(seed) == 0 || seed[len(seed)-1].run != &runs[r] {
				seeds[s.shape] = append(seed, occurrence{&runs[r], []int{i}})
			}
		}
	}
	var grown []pattern
	for _, shape := range slices.Sorted(maps.Keys(seeds)) {
		if seed := seeds[shape]; len(seed) >= minSessions {
			p := seed.grow(max(minSessions, int(keptShare*float64(len(seed))+0.5))).withGuards()
			if len(p) >= minSessions && len(p[0].at) > 1 {
				grown = append(grown, p)
			}
		}
	}
	slices.SortStableFunc(grown, func(a, b pattern) int { return cmp.Compare(len(b)*len(b[0].at), len(a)*len(a[0].at)) })
	return distinct(grown)
}

// grow adds steps at either end for as long as enough sessions share one.
func (p pattern) grow(enough int) pattern {
	for len(p[0].at) < maxPatternSteps {
		longer := p.extend(-1)
		if after := p.extend(+1); len(after) > len(longer) {
			longer = after
		}
		if len(longer) < enough {
			break
		}
		p = longer
	}
	return p
}

// extend adds the step that most sessions ran just before (-1) or after (+1) the pattern; among equals, the nearest.
func (p pattern) extend(direction int) (longer pattern) {
	type votes struct{ sessions, distance int }
	candidates, have := map[string]votes{}, p[0].shapes()
	for _, o := range p {
		o.neighbours(direction, func(shape string, _, distance int) {
			candidates[shape] = votes{candidates[shape].sessions + 1, candidates[shape].distance + distance}
		})
	}
	var best string
	for shape, v := range candidates {
		top := candidates[best]
		if !slices.Contains(have, shape) && cmp.Or(v.sessions-top.sessions, top.distance-v.distance, strings.Compare(best, shape)) > 0 {
			best = shape
		}
	}
	for _, o := range p {
		o.neighbours(direction, func(shape string, at, _ int) {
			if shape == best {
				longer = append(longer, o.with(at))
			}
		})
	}
	return longer
}

// neighbours visits the nearest step of each shape beyond one end of the occurrence.
func (o occurrence) neighbours(direction int, visit func(shape string, at, distance int)) {
	end := o.at[0]
	if direction > 0 {
		end = o.at[len(o.at)-1]
	}
	seen := make([]string, 0, maxGap)
	for distance := 1; distance <= maxGap; distance++ {
		if at := end + direction*distance; at >= 0 && at < len(o.steps) && !slices.Contains(seen, o.steps[at].shape) {
			seen = append(seen, o.steps[at].shape)
			visit(o.steps[at].shape, at, distance)
		}
	}
}

func (o occurrence) with(at int) occurrence {
	i, found := slices.BinarySearch(o.at, at)
	if found {
		return o
	}
	return occurrence{o.run, slices.Insert(slices.Clone(o.at), i, at)}
}

// withGuards adds to each occurrence the checks that its steps relied on, however far back, and
// keeps the sessions that then agree.
func (p pattern) withGuards() (largest pattern) {
	groups := map[string]pattern{}
	for _, o := range p {
		// Backwards, since a guard may have guards of its own.
		for at := o.at[len(o.at)-1]; at >= o.at[0]; at-- {
			if len(o.steps[at].guards) > 0 && slices.Contains(o.at, at) {
				for _, guard := range o.steps[at].guards {
					o = o.with(guard)
				}
			}
		}
		key := strings.Join(o.shapes(), "\n")
		if groups[key] = append(groups[key], o); len(groups[key]) > len(largest) {
			largest = groups[key]
		}
	}
	return largest
}

// distinct keeps the patterns that add to those before them: two steps, or a guarded one.
func distinct(patterns []pattern) (kept []pattern) {
	covered := map[*step]bool{}
	for _, p := range patterns {
		if len(kept) == maxDrafts {
			break
		}
		if p.novelty(covered) < 2 || slices.ContainsFunc(kept, p.isWithin) {
			continue
		}
		kept = append(kept, p)
		for _, o := range p {
			for _, at := range o.at {
				covered[&o.steps[at]] = true
			}
		}
	}
	return kept
}

func (p pattern) novelty(covered map[*step]bool) (n int) {
	for i := range p[0].at {
		column := p.column(i)
		guarded := len(column[0].requires) > 0
		if 2*len(slices.DeleteFunc(column, func(s *step) bool { return covered[s] })) > len(p) {
			if n++; guarded {
				n++
			}
		}
	}
	return n
}

func (p pattern) isWithin(other pattern) bool {
	theirs := other[0].shapes()
	return !slices.ContainsFunc(p[0].shapes(), func(shape string) bool { return !slices.Contains(theirs, shape) })
}
