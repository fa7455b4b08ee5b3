// Command charter-bench measures Charter: its speed, and the quality of its answers on public data.
package main

import (
	"os"

	"github.com/charter-governance/charter/cmd/charter-bench/internal/bench"
)

func main() {
	if err := bench.NewCommand().Execute(); err != nil {
		os.Exit(1)
	}
}
