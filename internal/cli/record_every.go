package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/otlp"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/record"
)

// Once so much of the heap stays in use between windows, what was read of the binaries is dropped.
const largestRestingHeap = 64 << 20

const mostProcessors = 4

// A courier converts each window, writes its outputs and queues it for the collector.
type courier struct {
	*recorder
	cmd       *cobra.Command
	series    *convert.Series
	queue     *otlp.Queue // nil without a collector
	rotations map[int]*rotation
	// lasting has the warnings that hold for every window.
	lasting *[]model.Diagnostic
	// Of the windows that had samples, so many were delivered and lost. A warning has counted reported of those.
	delivered, lost, reported int
	cause                     error

	printing sync.Mutex
	printed  map[[2]string]bool
}

func (r *recorder) runWindows(cmd *cobra.Command, lasting *[]model.Diagnostic) error {
	series, err := convert.NewSeries(cmd.Context(), r.read.Options)
	if err != nil {
		return err
	}
	c := &courier{
		recorder: r, cmd: cmd, series: series, lasting: lasting,
		rotations: map[int]*rotation{}, printed: map[[2]string]bool{},
	}
	defer c.series.Close()
	// Each further processor costs memory and wake-ups, and the CPUs are the service's.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), mostProcessors))
	for i, o := range r.outputs {
		if r.keep > 0 && isDated(o.path) {
			c.rotations[i] = newRotation(o, r.keep)
		}
	}
	if r.collector != nil {
		c.queue = r.collector.NewQueue(c.warn)
	}
	status, err := record.RunWindows(r.Options, c.deliver)
	if err != nil {
		if c.queue != nil {
			c.queue.Close(cmd.Context())
		}
		return err
	}
	c.reportLosses()
	if err := c.finish(); err != nil {
		return err
	}
	if status != 0 {
		return exitStatus(status)
	}
	return nil
}

// finish fails if there were samples, and none has got anywhere.
func (c *courier) finish() error {
	if c.queue != nil {
		ctx, cancel := context.WithCancel(c.cmd.Context())
		defer cancel()
		go cancelAtSignal(ctx, cancel, c.Signals)
		totals := c.queue.Close(ctx)
		if len(c.outputs) == 0 && totals.Sent == 0 && totals.Dropped > 0 {
			return fmt.Errorf("%s: no window could be sent", c.collector.Endpoint())
		}
		if totals.Sent > 0 {
			c.say(fmt.Sprintf("Sent %s in %s to %s", report.Count(totals.Samples, "sample", "samples"),
				report.Count(totals.Sent, "window", "windows"), c.collector.Endpoint()))
		}
	}
	if c.delivered == 0 && c.lost > 0 {
		return errors.New("no window could be written")
	}
	if c.delivered == 0 {
		c.warn(model.Diagnostic{
			Code: "no-samples", Message: "no window had samples, so nothing was written",
			Fix: "run the program for longer, or sample more often (-F)",
		})
	}
	return nil
}

func (c *courier) deliver(w *record.Window) {
	if w.Skipped > 0 {
		c.lose(w.Skipped, errors.New("earlier ones were still being written"))
	}
	for _, d := range w.Warnings {
		c.warn(d)
	}
	err := w.Err
	if err == nil {
		err = c.convertWindow(w)
	}
	if err != nil && !errors.Is(err, convert.ErrNoSamples) {
		c.lose(1, err)
	}
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	if heap.HeapAlloc > largestRestingHeap {
		c.series.Shrink()
	}
}

func (c *courier) convertWindow(w *record.Window) error {
	ctx := c.cmd.Context()
	result, err := c.series.Convert(ctx, convert.Window{
		Data: w.Data, Files: w.Files, From: w.From, To: w.To, Date: w.Start,
	})
	if err != nil {
		return err
	}
	defer result.Close()
	if result.Samples.Len() == 0 {
		return convert.ErrNoSamples
	}
	for _, d := range result.Diagnostics {
		c.warnOf(result.Profile, d)
	}
	result.Warn(slices.Concat(*c.lasting, w.Warnings)...)
	if c.queue != nil {
		err = c.queue.Add(otlp.Profile{Profile: result.Profile})
	}
	written, failure := c.write(ctx, w, result)
	if len(written) > 0 {
		c.say(fmt.Sprintf("Wrote %s, with %s", strings.Join(written, ", "),
			report.Count(result.Samples.Len(), "sample", "samples")))
	}
	if len(written) > 0 || err == nil && (c.queue != nil || failure == nil) {
		c.delivered++
	}
	if err := errors.Join(err, failure); err != nil {
		return err
	}
	c.reportLosses()
	return nil
}

// write goes on with the other outputs if one fails.
func (c *courier) write(ctx context.Context, w *record.Window, result *convert.Result) (written []string, err error) {
	for i, o := range datedOutputs(c.outputs, w.Start) {
		if o.path == "-" {
			err = errors.Join(err, unlessClosed(result.Write(ctx, c.cmd.OutOrStdout(), o.format)))
			continue
		}
		if short := w.Room(filepath.Dir(o.path)); short != nil {
			err = errors.Join(err, fmt.Errorf("cannot write %s: %w", o.path, short))
			continue
		}
		path, failure := o.write(ctx, result)
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		written = append(written, path)
		if c.rotations[i] == nil {
			continue
		}
		if stuck := c.rotations[i].add(path); stuck != nil {
			c.warn(model.Diagnostic{Code: "window-not-removed", Message: stuck.Error(), Fix: "remove it yourself"})
		}
	}
	return written, err
}

// lose tells of a long outage ever less often.
func (c *courier) lose(windows int, cause error) {
	c.lost, c.cause = c.lost+windows, cause
	if c.lost >= 2*c.reported {
		c.reportLosses()
	}
}

func (c *courier) reportLosses() {
	if c.reported == c.lost {
		return
	}
	c.reported = c.lost
	c.warn(model.Diagnostic{
		Code: "window-lost",
		Message: fmt.Sprintf("%s been lost so far, and the recording goes on: %s",
			report.Count(c.lost, "window has", "windows have"), strings.ReplaceAll(c.cause.Error(), "\n", "; ")),
		Fix: "free some space, there or in TMPDIR; if jitscope falls behind, lower -F or write fewer outputs",
	})
}

func (c *courier) warn(d model.Diagnostic) { c.warnOf(&model.Profile{}, d) }

// warnOf prints each kind of warning once, since most hold for window after window. Any goroutine may call it.
func (c *courier) warnOf(p *model.Profile, d model.Diagnostic) {
	const mostKinds = 1000
	c.printing.Lock()
	defer c.printing.Unlock()
	kind, counts := [2]string{d.Code, d.Fix}, d.Code == "window-lost" || d.Code == "otlp-dropped"
	if !counts && (c.printed[kind] || len(c.printed) >= mostKinds) {
		return
	}
	c.printed[kind] = true
	alone := *p
	alone.Diagnostics = []model.Diagnostic{d}
	_ = report.Warnings(c.cmd.ErrOrStderr(), &alone) // The windows matter more.
}

func (c *courier) say(text string) {
	c.printing.Lock()
	defer c.printing.Unlock()
	if !c.read.quiet {
		fmt.Fprintln(c.cmd.ErrOrStderr(), model.Printable(text))
	}
}
