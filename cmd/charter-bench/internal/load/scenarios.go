package load

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	charterUnary  = "Charter unary"
	charterStream = "Charter stream"
	opaUnlogged   = "OPA, no log"
	opaLogged     = "OPA, decision log"
	cerbosAudited = "Cerbos, audit on"
)

// compare runs Charter beside the peers, with many callers and then with one.
func (b *bench) compare(ctx context.Context) error {
	if !b.wants("compare", "single") {
		return nil
	}
	b.env = []string{fmt.Sprint("GOGC=", b.GOGC)}
	w := newWorkload(b.Seed, b.Rules)
	charter, err := b.startWorkload(ctx, w, 1, 1)
	if err != nil {
		return err
	}
	peers, err := b.startPeers(ctx, w)
	if err != nil {
		return err
	}
	contenders := append(charter.contenders(""), peers...)
	if b.wants("compare") {
		for _, callers := range b.Callers {
			rows, err := b.interleave(ctx, contenders, callers, b.Round)
			if err != nil {
				return err
			}
			b.report.add("compare", rows)
			b.report.Targets = append(b.report.Targets, peerTargets(rows)...)
		}
		if b.report.Storage, err = charter.storage(ctx); err != nil {
			return err
		}
	}
	if b.wants("single") {
		rows, err := b.interleave(ctx, contenders, 1, b.Round/3)
		if err != nil {
			return err
		}
		b.report.add("single", rows)
	}
	return nil
}

func (b *bench) startPeers(ctx context.Context, w *workload) (peers []contender, _ error) {
	if b.OPA != "" {
		for _, name := range []string{opaUnlogged, opaLogged} {
			opa, err := b.startOPA(ctx, name, w, name == opaLogged)
			if err != nil {
				return nil, err
			}
			peers = append(peers, opa)
		}
	}
	if b.Cerbos != "" {
		cerbos, err := b.startCerbos(ctx, cerbosAudited, w)
		if err != nil {
			return nil, err
		}
		peers = append(peers, cerbos)
	}
	return peers, nil
}

// peerTargets holds the first two rows, which are Charter's, against the peers that ran.
func peerTargets(rows []Row) (targets []Target) {
	unary, stream := rows[0], rows[1]
	for _, peer := range rows[2:] {
		switch peer.Name {
		case opaUnlogged:
			targets = append(targets, rateRatio(stream, peer, 2.5))
		case opaLogged:
			targets = append(targets, rateRatio(unary, peer, 2.5), tailRatio(unary, peer, 1))
		case cerbosAudited:
			targets = append(targets, rateRatio(unary, peer, 3), tailRatio(unary, peer, 1))
		}
	}
	return targets
}

// variant is a deployment that differs from the plain one in one way.
type variant struct {
	scenario, suffix                 string
	rules, fleets, replicas, entries int
	oneFolder, piped, noTarget       bool
}

// scale runs each variant beside a plain deployment, whose rate it should mostly keep.
func (b *bench) scale(ctx context.Context) error {
	const shareKept = 0.8
	variants := []variant{{}}
	for _, v := range []variant{
		{scenario: "ledger", suffix: fmt.Sprintf(", %d entries", b.Entries), entries: b.Entries},
		{scenario: "fleets", suffix: fmt.Sprintf(", %d fleets of one folder", b.Fleets), fleets: b.Fleets, oneFolder: true},
		{scenario: "fleets", suffix: fmt.Sprintf(", %d fleets, a folder each", b.Fleets), fleets: b.Fleets},
		{scenario: "rules", suffix: fmt.Sprintf(", %d rules", b.ManyRules), rules: b.ManyRules},
		// Replicas that share a machine also share its cores.
		{scenario: "replicas", suffix: ", 2 replicas", replicas: 2, noTarget: true},
		{scenario: "pipelines", suffix: ", piped commands", piped: true, noTarget: true},
	} {
		if b.wants("scale", v.scenario) {
			variants = append(variants, v)
		}
	}
	if len(variants) == 1 {
		return nil
	}

	var contenders []contender
	for _, v := range variants {
		b.progress("preparing Charter%s", v.suffix)
		w := newWorkload(b.Seed, cmp.Or(v.rules, b.Rules))
		w.oneFolder, w.piped = v.oneFolder, v.piped
		d, err := b.startWorkload(ctx, w, cmp.Or(v.fleets, 1), cmp.Or(v.replicas, 1))
		if err == nil && v.entries > 0 {
			err = d.fill(ctx, v.entries)
		}
		if err != nil {
			return err
		}
		contenders = append(contenders, d.contenders(v.suffix)...)
	}
	rows, err := b.interleave(ctx, contenders, b.mostCallers(), b.Round)
	if err != nil {
		return err
	}
	b.report.add("scale", rows)
	for i := 2; i < len(rows); i++ {
		if !variants[i/2].noTarget {
			b.report.Targets = append(b.report.Targets, rateRatio(rows[i], rows[i%2], shareKept))
		}
	}
	return nil
}

// soak keeps one server under load, by unary calls and by stream in turn, and reads its peak memory.
func (b *bench) soak(ctx context.Context) error {
	if !b.wants("soak") {
		return nil
	}
	charter, err := b.startWorkload(ctx, newWorkload(b.Seed, b.Rules), 1, 1)
	if err != nil {
		return err
	}
	contenders := charter.contenders("")
	samples := make([][]sample, len(contenders))
	turns := 2 * int(max(1, b.Soak/(30*time.Second)))
	for turn := range turns {
		c := contenders[turn%2]
		s, err := c.measure(ctx, b.mostCallers(), b.Soak/time.Duration(turns))
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		samples[turn%2] = append(samples[turn%2], s)
		b.progress("soak %d of %d, %s: %.0f a second", turn+1, turns, c.name, s.rate)
	}
	rows := make([]Row, len(contenders))
	for i, c := range contenders {
		if rows[i], err = c.summarize(b.mostCallers(), samples[i]); err != nil {
			return err
		}
	}
	b.report.add("soak", rows)
	b.report.Targets = append(b.report.Targets, below(fmt.Sprintf("peak MB of the server over %s", b.Soak), rows[0].PeakMB, mostMB))
	return nil
}
