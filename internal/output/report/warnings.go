package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// perCode keeps a recording of a thousand processes from printing a thousand warnings.
const perCode = 5

// Warnings writes a profile's diagnostics, each with its fix.
func Warnings(dst io.Writer, p *model.Profile) error {
	var b strings.Builder
	seen, reach := map[string]int64{}, newReach(p)
	for _, d := range p.Diagnostics {
		seen[d.Code]++
		if seen[d.Code] > perCode {
			continue
		}
		fmt.Fprintf(&b, "warning[%s]: %s\n  fix: %s\n", d.Code, reach.text(d), model.Printable(d.Fix))
	}
	for _, code := range byCount(seen) {
		if more := seen[code] - perCode; more > 0 {
			fmt.Fprintf(&b, "warning[%s]: the same for %s with fewer samples\n", code,
				Count(int(more), "more file", "more files"))
		}
	}
	_, err := io.WriteString(dst, b.String())
	return err
}

// A reach tells how much of each event the warnings affect. A share of several events together would mean nothing.
type reach struct {
	p *model.Profile
	// byEvent is nil if only one event has samples.
	byEvent []model.Extents
}

func newReach(p *model.Profile) reach {
	r := reach{p: p}
	counted := slices.ContainsFunc(p.Diagnostics, func(d model.Diagnostic) bool { return d.Samples > 0 })
	if !counted || p.Events[p.Meta.Event].Samples == p.Samples.Len() {
		return r
	}
	for event := range p.Events {
		r.byEvent = append(r.byEvent, p.Affected(func(i int) bool { return int(p.Samples.Event[i]) == event }))
	}
	return r
}

// text says printably what a warning is about, and how much it affects.
func (r reach) text(d model.Diagnostic) string {
	text := d.Message
	if d.Path != "" {
		text = d.Path + ": " + text
	}
	if d.Samples > 0 {
		text += " (" + r.amount(&d) + ")"
	}
	return model.Printable(text)
}

func (r reach) amount(d *model.Diagnostic) string {
	if r.byEvent == nil {
		return Share(d.Weight, r.p.FineWhole()) + " of samples"
	}
	var each []string
	for event, e := range r.p.Events {
		if extent, _ := r.byEvent[event].Of(d); extent.Samples > 0 {
			each = append(each, Share(extent.Weight, int64(e.Samples)*model.FineUnit)+" of "+e.Name)
		}
	}
	return cmp.Or(strings.Join(each, ", "), Count(d.Samples, "sample", "samples"))
}

// samples returns how many of the main event's a warning affects, or 0 if that cannot be told.
func (r reach) samples(d *model.Diagnostic) int {
	if r.byEvent == nil {
		return d.Samples
	}
	extent, _ := r.byEvent[r.p.Meta.Event].Of(d)
	return extent.Samples
}
