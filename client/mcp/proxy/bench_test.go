package proxy_test

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// BenchmarkAddedTime takes turns at one call made directly, the same through the proxy, and its check and result alone.
// The ratio is what the proxy adds, over the last, by their medians. A proxied call comes after a pause, in which the
// earlier result was recorded, or right after another, whose record it must wait for.
func BenchmarkAddedTime(b *testing.B) {
	for name, in := range map[string]arguments{"plain": {"note": "src/main.go"}, "explained": {"note": "src/main.go", "command": "ls src"}} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b)
			recorded := make(chan struct{}, 2)
			config := w.intercepted(b, w.shopConfig(b), func(method string, call func() error) error {
				if method == "RecordResult" {
					defer func() { recorded <- struct{}{} }()
				}
				return call()
			})
			config.Name = "shop"
			proxied := connect(b, config, newHost(nil), "")
			cmd := exec.Command(config.Command[0])
			cmd.Env = config.Env
			direct, err := newHost(nil).Connect(b.Context(), &sdk.CommandTransport{Command: cmd}, nil)
			require.NoError(b, err)
			defer direct.Close()
			_, err = direct.ListTools(b.Context(), nil)
			require.NoError(b, err)
			session := w.Session(b)
			fields, err := client.Arguments(in)
			require.NoError(b, err)

			times := map[string][]time.Duration{}
			timed := func(name string, work func()) {
				began := time.Now()
				work()
				times[name] = append(times[name], time.Since(began))
			}
			throughProxy := func() { require.NotContains(b, call(b, proxied, "echo", in), "Charter") }
			contenders := []func(){
				func() { timed("direct", func() { call(b, direct, "echo", in) }) },
				func() {
					timed("paused", throughProxy)
					timed("next", throughProxy)
					<-recorded
					<-recorded
				},
				func() {
					timed("two calls", func() {
						decision, err := session.Check(b.Context(), &charterv1.Action{Tool: "mcp__shop__echo", Arguments: fields})
						require.NoError(b, err)
						_, err = session.Record(b.Context(), decision.GetDecisionId(), client.Result{ExitCode: new(0)})
						require.NoError(b, err)
					})
				},
			}
			for round := 0; b.Loop(); round++ {
				for turn := range contenders {
					contenders[(round+turn)%len(contenders)]()
				}
			}
			median := func(name string) float64 {
				slices.Sort(times[name])
				return float64(times[name][len(times[name])/2].Microseconds())
			}
			b.ReportMetric(median("two calls"), "µs-two-calls")
			b.ReportMetric((median("paused")-median("direct"))/median("two calls"), "ratio-after-a-pause")
			b.ReportMetric((median("next")-median("direct"))/median("two calls"), "ratio-back-to-back")
		})
	}
}
