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
// The ratio is what the proxy adds, over the last, by their medians.
func BenchmarkAddedTime(b *testing.B) {
	for name, in := range map[string]arguments{"plain": {"note": "src/main.go"}, "explained": {"note": "src/main.go", "command": "ls src"}} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b)
			config := w.shopConfig(b)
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

			contenders := []func(){
				func() { call(b, direct, "echo", in) },
				func() { require.NotContains(b, call(b, proxied, "echo", in), "Charter") },
				func() {
					decision, err := session.Check(b.Context(), &charterv1.Action{Tool: "mcp__shop__echo", Arguments: fields})
					require.NoError(b, err)
					_, err = session.Record(b.Context(), decision.GetDecisionId(), client.Result{ExitCode: new(0)})
					require.NoError(b, err)
				},
			}
			times := make([][]time.Duration, len(contenders))
			for round := 0; b.Loop(); round++ {
				for turn := range contenders {
					i, began := (round+turn)%len(contenders), time.Now()
					contenders[i]()
					times[i] = append(times[i], time.Since(began))
				}
			}
			median := func(i int) float64 {
				slices.Sort(times[i])
				return float64(times[i][len(times[i])/2].Microseconds())
			}
			b.ReportMetric(median(1)-median(0), "µs-added")
			b.ReportMetric(median(2), "µs-two-calls")
			b.ReportMetric((median(1)-median(0))/median(2), "ratio")
		})
	}
}
