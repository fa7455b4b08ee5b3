package serve

import (
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/grpc/metadata"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// newMetricsPage serves the metrics to anybody, but the names of fleets and webhooks only to
// this machine, and to a token that could list them all.
func newMetricsPage(all prometheus.Gatherer, access charterv1.AccessServiceClient, log *slog.Logger) http.Handler {
	options := promhttp.HandlerOpts{
		MaxRequestsInFlight: 4, ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	named, totals := promhttp.HandlerFor(all, options), promhttp.HandlerFor(withoutNames(all), options)
	readers := []charterv1.Role{charterv1.Role_ROLE_AUDITOR, charterv1.Role_ROLE_APPROVER, charterv1.Role_ROLE_ADMIN}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, token := totals, r.Header.Get("Authorization")
		if isLocal(r) {
			page = named
		} else if token != "" {
			caller, err := access.WhoAmI(metadata.AppendToOutgoingContext(r.Context(), "authorization", token), &charterv1.WhoAmIRequest{})
			// A scrape never fails for its token, least of all while the database is away.
			if p := caller.GetPrincipal(); err == nil && p.GetAllFleets() && slices.Contains(readers, p.GetRole()) {
				page = named
			}
		}
		page.ServeHTTP(w, r)
	})
}

// isLocal reports whether a request comes from this machine, and not from a proxy that says whom it serves.
func isLocal(r *http.Request) bool {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return net.ParseIP(host).IsLoopback() && r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-Ip") == ""
}

// withoutNames merges the gauges that differ only by fleet or by webhook. Counts add up, and an age is the greatest.
func withoutNames(all prometheus.Gatherer) prometheus.GathererFunc {
	isName := func(label *dto.LabelPair) bool { return label.GetName() == "fleet" || label.GetName() == "webhook" }
	sameValue := func(a, b *dto.LabelPair) bool { return a.GetValue() == b.GetValue() }
	return func() ([]*dto.MetricFamily, error) {
		families, err := all.Gather()
		for _, family := range families {
			if len(family.GetMetric()) == 0 || !slices.ContainsFunc(family.GetMetric()[0].GetLabel(), isName) {
				continue
			}
			var merged []*dto.Metric
			for _, series := range family.GetMetric() {
				labels, value := slices.DeleteFunc(slices.Clone(series.GetLabel()), isName), series.GetGauge().GetValue()
				switch i := slices.IndexFunc(merged, func(m *dto.Metric) bool { return slices.EqualFunc(m.GetLabel(), labels, sameValue) }); {
				case i < 0:
					merged = append(merged, &dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: &value}})
				case strings.HasSuffix(family.GetName(), "_seconds"):
					*merged[i].Gauge.Value = max(*merged[i].Gauge.Value, value)
				default:
					*merged[i].Gauge.Value += value
				}
			}
			family.Metric = merged
		}
		return families, err
	}
}
