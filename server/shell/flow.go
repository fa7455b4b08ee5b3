package shell

import (
	"cmp"
	"slices"
)

// route stands for all the ways of reaching one point of a script.
type route struct {
	reachable bool
	// passed holds, in order, the invocations that exited 0 on every one of those ways.
	passed []int
	// work is the analysis's count of work, to which comparing and copying long routes adds.
	work *int
}

// spend counts the work of going through a route. The next statement checks the budget.
func (r route) spend(perInvocation int) {
	if r.work != nil {
		*r.work += perInvocation * len(r.passed)
	}
}

// outcome is how a statement may end: with status 0, or with another.
type outcome struct{ ok, failed route }

func (o outcome) either() route { return o.ok.or(o.failed) }

func (o outcome) or(other outcome) outcome {
	return outcome{o.ok.or(other.ok), o.failed.or(other.failed)}
}

func (o outcome) negated() outcome { return outcome{o.failed, o.ok} }

// or merges two routes to the same point.
func (r route) or(other route) route {
	switch {
	case !other.reachable:
		return r
	case !r.reachable:
		return other
	case len(other.passed) < len(r.passed):
		r, other = other, r
	}
	if len(r.passed) == 0 || &r.passed[0] == &other.passed[0] {
		return r
	}
	shared := sharedPrefix(r.passed, other.passed)
	if r.spend(1); shared == len(r.passed) {
		return r
	}
	kept := r.passed[:shared:shared]
	for _, i := range r.passed[shared:] {
		if other.has(i) {
			kept = append(kept, i)
		}
	}
	if len(kept) > shared {
		r.spend(16)
	}
	r.passed = kept
	return r
}

func sharedPrefix(a, b []int) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// and is the route on which both r and other were taken.
func (r route) and(other route) route {
	r.reachable, r.work = r.reachable && other.reachable, cmp.Or(r.work, other.work)
	if len(r.passed) < len(other.passed) {
		r.passed, other.passed = other.passed, r.passed
	}
	if len(other.passed) > 0 && &r.passed[0] != &other.passed[0] {
		r.spend(1)
		if rest := other.passed[sharedPrefix(r.passed, other.passed):]; len(rest) > 0 {
			r.passed = slices.Concat(r.passed, rest)
			r.spend(16)
			slices.Sort(r.passed)
			r.passed = slices.Clip(slices.Compact(r.passed))
		}
	}
	return r
}

func (r route) has(invocation int) bool {
	_, found := slices.BinarySearch(r.passed, invocation)
	return found
}

// with adds an invocation. Routes share their arrays, so that a long script under set -e takes
// linear space: a spare slot still holding zero is free, and the first route to grow claims it.
func (r route) with(invocation int) route {
	n := len(r.passed)
	at, found := slices.BinarySearch(r.passed, invocation)
	switch {
	case found:
	case at == n && n > 0 && n < cap(r.passed) && r.passed[:n+1][n] == 0:
		r.passed = append(r.passed, invocation)
	default:
		r.spend(12)
		r.passed = slices.Insert(slices.Clip(r.passed), at, invocation)
	}
	return r
}

// discard marks the invocations from first on whose status the outcome carries.
func (a *analyzer) discard(first int, o outcome) {
	from, _ := slices.BinarySearch(o.ok.passed, first)
	for _, i := range o.ok.passed[from:] {
		a.Invocations[i].Flow.Discarded = true
	}
}

// exitOnError ends the shell on a failure, if set -e is on and nothing tests the status.
func (a *analyzer) exitOnError(o outcome, f frame) outcome {
	if a.errexit && !f.tested && o.failed.reachable {
		a.exits.failed = a.exits.failed.or(o.failed)
		o.failed = route{}
	}
	return o
}

// leave jumps out of the shell, a function or a loop, so that nothing comes after the call.
func (c *call) leave(to *outcome, o outcome) {
	*to, c.out = to.or(o), outcome{}
}

// mayHaveLeft reports whether an earlier statement may have jumped past this point.
func (a *analyzer) mayHaveLeft() bool {
	for _, o := range [...]*outcome{&a.exits, &a.returns, &a.breaks} {
		if o.ok.reachable || o.failed.reachable {
			return true
		}
	}
	return false
}
