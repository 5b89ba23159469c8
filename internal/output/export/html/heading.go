package html

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// A heading is what the top of a page says about a recording.
type heading struct {
	Title    string    `json:"title"`
	Facts    []string  `json:"facts"`
	Warnings []warning `json:"warnings"`
}

type warning struct {
	Code string `json:"code"`
	Text string `json:"text"`
	Fix  string `json:"fix"`
}

// A few cut stacks are normal, and would only teach people to skip the warnings.
const notableCutPercent = 5

// eventHeading is the heading of one event's samples. A share of several events together would mean nothing.
func eventHeading(p *model.Profile, event int) heading {
	e := &p.Events[event]
	if e.Samples == p.Samples.Len() {
		return withBlockedTime(newHeading(p), e)
	}
	own := model.Select(p, model.Filter{Keep: func(i int) bool { return int(p.Samples.Event[i]) == event }})
	own.Meta.Wall = p.Meta.Wall
	return withBlockedTime(newHeading(own), e)
}

func withBlockedTime(h heading, e *model.Event) heading {
	if e.OffCPU {
		h.Facts[0] = fmt.Sprintf("%.3f s blocked", time.Duration(e.Period).Seconds())
	}
	return h
}

func newHeading(p *model.Profile) heading {
	h := heading{Title: cmp.Or(model.Printable(p.Meta.Title), "Profile"), Warnings: []warning{}}
	h.Facts = []string{
		report.Count(p.Samples.Len(), "sample", "samples"), report.Count(len(p.Threads), "thread", "threads"),
	}
	if system := strings.TrimSpace(p.Meta.OSRelease + " " + p.Meta.Arch); system != "" {
		h.Facts = append(h.Facts, "Linux "+model.Printable(system))
	}
	if !p.Meta.Wall.IsZero() {
		h.Facts = append(h.Facts, p.Meta.Wall.UTC().Format(time.DateTime)+" UTC")
	}
	all := p.FineWhole()
	for _, d := range p.Diagnostics {
		text := d.Message
		if d.Samples > 0 {
			text = fmt.Sprintf("%s (%s of samples)", text, report.Share(d.Weight, all))
		}
		if d.Path != "" {
			text = d.Path + ": " + text
		}
		h.Warnings = append(h.Warnings, warning{d.Code, model.Printable(text), model.Printable(d.Fix)})
	}
	var cuts [256]int64
	for i, cut := range p.Samples.Cut {
		cuts[cut] += p.FineWeight(i)
	}
	for cut, count := range cuts {
		if model.Cut(cut) != model.NotCut && count > 0 && 100*count >= notableCutPercent*all {
			cause, fix := model.Cut(cut).Explain(&p.Meta)
			h.Warnings = append(h.Warnings, warning{
				"truncated", report.Share(count, all) + " of stacks end early: " + cause, fix,
			})
		}
	}
	return h
}
