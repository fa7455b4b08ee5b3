package console

import (
	"fmt"
	"math"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// The plot area of a drift chart, within the viewBox in drift.html.
const plotLeft, plotRight, plotTop, plotBottom = 40.0, 392.0, 10.0, 110.0

type driftPage struct {
	*charterv1.ListDriftResponse
	Charted []agentCharts
}

type agentCharts struct {
	Fleet, Agent string
	Charts       []rateChart
	// NeverSeen names the failure modes whose chart would be a line at zero.
	NeverSeen []string
}

// rateChart is a series, placed in the plot area.
type rateChart struct {
	*charterv1.DriftSeries
	Name string
	// Top is the rate at the top of the plot, and Middle the one halfway up.
	Top, Middle float64
	Points      []point
	First, Last timestamp
}

type point struct {
	*charterv1.DriftWindow
	X, Y float64
}

func (c *console) drift(v *visit) error {
	// An agent takes far more room than a row.
	const agentsPerPage = 20
	got, err := c.insight.ListDrift(v.ctx,
		&charterv1.ListDriftRequest{Fleet: v.Fleet, Agent: v.Query("agent"), PageSize: agentsPerPage, PageToken: v.Query("page")})
	if err != nil {
		return err
	}
	page := driftPage{ListDriftResponse: got}
	for _, agent := range got.GetAgents() {
		page.Charted = append(page.Charted, chartAgent(agent))
	}
	return v.show("drift", "Drift", page)
}

func chartAgent(agent *charterv1.AgentDrift) agentCharts {
	charts := agentCharts{Fleet: agent.GetFleet(), Agent: agent.GetAgent()}
	for _, series := range agent.GetSeries() {
		if series.GetMetric() == charterv1.DriftMetric_DRIFT_METRIC_FAILURE_MODE && peakOf(series) == 0 {
			charts.NeverSeen = append(charts.NeverSeen, word(series.GetFailureMode()))
		} else {
			charts.Charts = append(charts.Charts, chartSeries(series))
		}
	}
	return charts
}

func peakOf(series *charterv1.DriftSeries) (peak float64) {
	for _, window := range series.GetWindows() {
		peak = max(peak, window.GetObserved().GetRate())
	}
	return peak
}

func chartSeries(series *charterv1.DriftSeries) rateChart {
	chart := rateChart{DriftSeries: series, Name: word(series.GetFailureMode()), Top: max(0.1, math.Ceil(peakOf(series)*10)/10)}
	switch series.GetMetric() {
	case charterv1.DriftMetric_DRIFT_METRIC_DENIAL:
		chart.Name = "denied actions"
	case charterv1.DriftMetric_DRIFT_METRIC_FIRST_TRY_ACCEPTANCE:
		chart.Name, chart.Top = "accepted at first try", 1
	}
	chart.Middle = chart.Top / 2
	windows := series.GetWindows()
	for i, window := range windows {
		across := 1.0
		if len(windows) > 1 {
			across = float64(i) / float64(len(windows)-1)
		}
		chart.Points = append(chart.Points, point{
			DriftWindow: window,
			X:           math.Round(plotLeft + across*(plotRight-plotLeft)),
			Y:           math.Round(plotBottom - window.GetObserved().GetRate()/chart.Top*(plotBottom-plotTop)),
		})
		chart.First, chart.Last = windows[0].GetEndedAt(), window.GetEndedAt()
	}
	return chart
}

// Line returns the points of the chart's polyline.
func (c rateChart) Line() string {
	var line strings.Builder
	for _, p := range c.Points {
		fmt.Fprintf(&line, "%g,%g ", p.X, p.Y)
	}
	return line.String()
}

// Trend returns what the comparison of recent behaviour with its baseline shows.
func (c rateChart) Trend() charterv1.Trend {
	if len(c.Comparisons) == 0 {
		return charterv1.Trend_TREND_TOO_FEW
	}
	return c.Comparisons[0].GetTrend()
}

// The middle and half the width of an interval's plot, within the viewBox in outcomes.html.
const intervalZero, intervalHalfWidth = 120.0, 112.0

type outcomesPage struct {
	*charterv1.ListSkillOutcomesResponse
	// Scale is the difference, in points, at either edge of every plot on the page.
	Scale float64
}

// interval is a difference and its bounds, placed on the page's scale.
type interval struct {
	*charterv1.AcceptanceComparison
	Low, Estimate, High, Scale float64
}

func (c *console) outcomes(v *visit) error {
	list, err := c.insight.ListSkillOutcomes(v.ctx, &charterv1.ListSkillOutcomesRequest{Fleet: v.Fleet, PageSize: pageSize, PageToken: v.Query("page")})
	if err != nil {
		return err
	}
	widest := 10.0
	for _, outcome := range list.GetOutcomes() {
		widest = max(widest, -outcome.GetAcceptance().GetLowPoints(), outcome.GetAcceptance().GetHighPoints())
	}
	for _, source := range list.GetSources() {
		widest = max(widest, -source.GetAcceptance().GetLowPoints(), source.GetAcceptance().GetHighPoints())
	}
	return v.show("outcomes", "Skill outcomes", outcomesPage{list, math.Ceil(widest/10) * 10})
}

// Interval places a comparison on the page's scale.
func (p outcomesPage) Interval(c *charterv1.AcceptanceComparison) interval {
	x := func(points float64) float64 { return math.Round(intervalZero + points/p.Scale*intervalHalfWidth) }
	return interval{c, x(c.GetLowPoints()), x(c.GetDifferencePoints()), x(c.GetHighPoints()), p.Scale}
}
