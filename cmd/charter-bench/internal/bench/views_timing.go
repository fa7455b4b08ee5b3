package bench

import (
	"context"
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/charter-governance/charter/store/sampleledger"
)

func timeViews(ctx context.Context, out io.Writer, ledgers [2]*filledLedger, questions []sampleledger.Question, options viewsOptions) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "QUESTION\tAS\tROWS\tSMALL, MS\tLARGE, MS\tRATIO\tTARGET\tRATIO OF PAGES")
	readers := []struct {
		name  string
		conns [2]*pgx.Conn
	}{{"owner", [2]*pgx.Conn{ledgers[0].owner, ledgers[1].owner}}, {"login", [2]*pgx.Conn{ledgers[0].login, ledgers[1].login}}}
	for _, q := range questions {
		rounds, target := 10*options.rounds, 2.0
		if q.WholeHistory {
			rounds, target = options.rounds, float64(options.large)/float64(options.small)
		}
		for _, reader := range readers {
			times, err := timeBothSizes(rounds, target, func(size int) (int, error) {
				tag, err := reader.conns[size].Exec(ctx, q.SQL) // Planned each time, as in psql.
				return int(tag.RowsAffected()), err
			})
			var pages [2]float64
			for size := 0; size < 2 && err == nil; size++ {
				pages[size], err = pagesRead(ctx, reader.conns[size], q.SQL)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", q.Text, err)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%.1f\n", q.Text, reader.name, times, pages[1]/max(pages[0], 1))
		}
	}
	for _, list := range sampleledger.Lists() {
		times, err := timeBothSizes(10*options.rounds, 2, func(size int) (int, error) { return list.Read(ctx, ledgers[size].store.Reader) })
		if err != nil {
			return fmt.Errorf("%s: %w", list.Text, err)
		}
		fmt.Fprintf(table, "%s\tserver\t%s\t\n", list.Text, times)
	}
	return table.Flush()
}

// timeBothSizes returns the table's cells from ROWS to TARGET.
func timeBothSizes(rounds int, target float64, read func(size int) (rows int, _ error)) (string, error) {
	best, rows := [2]time.Duration{math.MaxInt64, math.MaxInt64}, [2]int{}
	for i := range 2 * rounds {
		size, start := i%2, time.Now()
		found, err := read(size)
		if err != nil {
			return "", err
		}
		best[size], rows[size] = min(best[size], time.Since(start)), found
	}
	small, large, missed := 1000*best[0].Seconds(), 1000*best[1].Seconds(), ""
	if large/small > target {
		missed = ", missed"
	}
	return fmt.Sprintf("%d, %d\t%.2f\t%.2f\t%.1f\t%.3g%s", rows[0], rows[1], small, large, large/small, target, missed), nil
}

func pagesRead(ctx context.Context, conn *pgx.Conn, sql string) (float64, error) {
	var explained [1]struct {
		Plan struct {
			Cached float64 `json:"Shared Hit Blocks"`
			Read   float64 `json:"Shared Read Blocks"`
		}
	}
	err := conn.QueryRow(ctx, `EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) `+sql).Scan(&explained)
	return explained[0].Plan.Cached + explained[0].Plan.Read, err
}
