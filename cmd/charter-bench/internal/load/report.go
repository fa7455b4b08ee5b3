package load

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Report is what a run measured.
type Report struct {
	Cores        int      `json:"cores"`
	Seed         uint64   `json:"seed"`
	Rules        int      `json:"rules"`
	Rounds       int      `json:"rounds"`
	RoundSeconds float64  `json:"round_seconds"`
	Rows         []Row    `json:"results"`
	Targets      []Target `json:"targets"`
	Storage      *Storage `json:"bytes_per_decision,omitempty"`
	// EntryBytes is what whole sessions add to the database for each of their entries.
	EntryBytes float64 `json:"bytes_per_entry,omitempty"`
}

// Row is one contender in one scenario. Rate counts every call, and P50 and P99 time only
// checks. All three are medians over the rounds.
type Row struct {
	Scenario    string  `json:"scenario"`
	Name        string  `json:"name"`
	Callers     int     `json:"callers"`
	Calls       int     `json:"calls"`
	Rate        float64 `json:"per_second"`
	SlowestRate float64 `json:"per_second_min"`
	FastestRate float64 `json:"per_second_max"`
	P50         float64 `json:"p50_ms"`
	P99         float64 `json:"p99_ms"`
	CPU         CPU     `json:"cpu_us_per_call"`
	PeakMB      float64 `json:"server_peak_mb"`
}

// Target is a figure beside its one bound.
type Target struct {
	Name    string  `json:"name"`
	Value   float64 `json:"value"`
	AtLeast float64 `json:"at_least,omitempty"`
	Below   float64 `json:"below,omitempty"`
	Met     bool    `json:"met"`
}

func below(name string, value, bound float64) Target {
	return Target{Name: name, Value: value, Below: bound, Met: value < bound}
}

func ratioName(figure string, ours, theirs Row) string {
	return fmt.Sprintf("%d callers: %s of %s / %s", ours.Callers, figure, ours.Name, theirs.Name)
}

func rateRatio(ours, theirs Row, least float64) Target {
	ratio := ours.Rate / theirs.Rate
	return Target{Name: ratioName("rate", ours, theirs), Value: ratio, AtLeast: least, Met: ratio >= least}
}

func tailRatio(ours, theirs Row, bound float64) Target {
	return below(ratioName("p99", ours, theirs), ours.P99/theirs.P99, bound)
}

func medianRatio(ours, theirs Row, bound float64) Target {
	return below(ratioName("p50", ours, theirs), ours.P50/theirs.P50, bound)
}

func (r *Report) add(scenario string, rows []Row) {
	for _, row := range rows {
		row.Scenario = scenario
		r.Rows = append(r.Rows, row)
	}
}

// Print writes the report as tables.
func (r *Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d cores, %d rules, seed %d, medians of %d rounds. Every verdict was right, and each of Charter's is in its ledger.\n\n",
		r.Cores, r.Rules, r.Seed, r.Rounds)
	fmt.Fprintln(table, "scenario\tcontender\tcallers\ta second\t(min-max)\tp50 ms\tp99 ms\tCPU µs: server\tPostgres\tgenerator\tpeak MB")
	for _, row := range r.Rows {
		fmt.Fprintf(table, "%s\t%s\t%d\t%.0f\t(%.0f-%.0f)\t%.2f\t%.2f\t%.1f\t%.1f\t%.1f\t%.0f\n", row.Scenario, row.Name, row.Callers,
			row.Rate, row.SlowestRate, row.FastestRate, row.P50, row.P99, row.CPU.Server, row.CPU.Postgres, row.CPU.Generator, row.PeakMB)
	}
	if len(r.Targets) > 0 {
		fmt.Fprintln(table, "\nfigure\tmeasured\ttarget\t")
	}
	for _, t := range r.Targets {
		bound, outcome := fmt.Sprintf("at least %g", t.AtLeast), "met"
		if t.Below > 0 {
			bound = fmt.Sprintf("below %g", t.Below)
		}
		if !t.Met {
			outcome = "MISSED"
		}
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%s\n", t.Name, t.Value, bound, outcome)
	}
	if r.EntryBytes > 0 {
		fmt.Fprintf(table, "\nWhole sessions take %.0f bytes on disk for each entry.\n", r.EntryBytes)
	}
	if s := r.Storage; s != nil {
		fmt.Fprintf(table, "\nA decision's row is %.0f bytes. With the escalations of denials, each decision takes %.0f bytes on disk:\n"+
			"%.0f of ledger, %.0f of its indexes and %.0f of the escalations table.\n", s.Row, s.Table+s.Indexes+s.Escalations, s.Table, s.Indexes, s.Escalations)
	}
	return table.Flush()
}
