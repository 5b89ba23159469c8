package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	progressDelay    = time.Second
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// A progressLine tells a person at a terminal that a long step is under way.
type progressLine struct {
	share   atomic.Pointer[func() float64]
	done    chan struct{}
	drawing sync.WaitGroup
}

func (f *readFlags) startProgress(cmd *cobra.Command, step string) *progressLine {
	p := &progressLine{done: make(chan struct{})}
	if dst := cmd.ErrOrStderr(); !f.quiet && isTerminal(dst) {
		p.drawing.Go(func() { p.draw(dst, step) })
	}
	return p
}

func (p *progressLine) watch(share func() float64) { p.share.Store(&share) }

func (p *progressLine) draw(dst io.Writer, step string) {
	start := time.Now()
	for wait := progressDelay; ; wait = progressInterval {
		select {
		case <-p.done:
			if wait != progressDelay {
				fmt.Fprint(dst, eraseLine)
			}
			return
		case <-time.After(wait):
		}
		text := fmt.Sprintf("%s… %.0f s", step, time.Since(start).Seconds())
		if share := p.share.Load(); share != nil {
			text += fmt.Sprintf(", %.0f%%", 100*min((*share)(), 1))
		}
		fmt.Fprint(dst, eraseLine+text)
	}
}

func (p *progressLine) stop() {
	close(p.done)
	p.drawing.Wait()
}
