package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/charter-governance/charter/server/model"
)

// progress says how far the reading of a history has come. A short one ends before it says anything.
type progress struct {
	files, read, total atomic.Int64
	// stop returns once the last line is written or erased. It may be called again.
	stop func()
}

// startProgress rewrites one line on a terminal, and elsewhere adds a line now and then.
func startProgress(to io.Writer) *progress {
	file, isFile := to.(*os.File)
	if isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return showProgress(to, true, time.Tick(250*time.Millisecond))
	}
	return showProgress(to, false, time.Tick(3*time.Second))
}

func showProgress(to io.Writer, inPlace bool, ticks <-chan time.Time) *progress {
	const eraseLine = "\r\x1b[K"
	p, stopped := &progress{}, make(chan struct{})
	var shown sync.WaitGroup
	p.stop = sync.OnceFunc(func() { close(stopped); shown.Wait() })
	shown.Go(func() {
		for erase, lastTenth := "", int64(-1); ; {
			select {
			case <-stopped:
				fmt.Fprint(to, erase)
				return
			case <-ticks:
			}
			if line, percent := p.describe(); inPlace {
				erase = eraseLine
				fmt.Fprint(to, erase+line)
			} else if percent/10 > lastTenth {
				lastTenth = percent / 10
				fmt.Fprintln(to, line)
			}
		}
	})
	return p
}

func (p *progress) addFile()       { p.files.Add(1) }
func (p *progress) addBytes(n int) { p.read.Add(int64(n)) }

func (p *progress) describe() (line string, percent int64) {
	files, total := model.Count(p.files.Load(), "transcript"), p.total.Load()
	if total == 0 {
		return "Looking for transcripts: " + number(p.files.Load()) + " so far", 0
	}
	percent = min(100, 100*p.read.Load()/total) // A session that is under way grows.
	return fmt.Sprintf("Reading %s: %d%% of %d MB", files, percent, (total+999_999)/1_000_000), percent
}
