package report

import (
	"cmp"
	"encoding/json"
	"io"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

// summaryDocument is documented in docs/report.md. Shares are fractions of the event.
type summaryDocument struct {
	Event          string             `json:"event"`
	Samples        int                `json:"samples"`
	ElapsedSeconds float64            `json:"elapsedSeconds"`
	Lost           uint64             `json:"lost,omitempty"`
	Program        []summaryFunction  `json:"program"`
	Lines          []summaryLine      `json:"lines"`
	Functions      []summaryFunction  `json:"functions"`
	Parts          map[string]float64 `json:"parts,omitempty"`
	BlockedSeconds float64            `json:"blockedSeconds,omitempty"`
	Tiers          map[string]float64 `json:"tiers,omitempty"`
	Findings       []summaryFinding   `json:"findings"`
	Warnings       []summaryWarning   `json:"warnings"`
}

type summaryPlace struct {
	Function string `json:"function,omitempty"`
	Tier     string `json:"tier,omitempty"`
	Module   string `json:"module,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int32  `json:"line,omitempty"`
}

type summaryLine struct {
	summaryPlace
	Self float64 `json:"self"`
}

type summaryFunction struct {
	summaryLine
	Total float64 `json:"total"`
}

type summaryFinding struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	summaryPlace
	Share float64 `json:"share"`
}

type summaryWarning struct {
	Code    string `json:"code"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	Samples int    `json:"samples,omitempty"`
}

// SummaryJSON writes the summary, and the warnings, as one line of JSON. Its tables are whole by default.
func SummaryJSON(dst io.Writer, p *model.Profile, shape Shape) error {
	o := newOverview(p, shape, AllRows)
	d := summaryDocument{
		Event: o.event.Name, Samples: o.event.Samples,
		ElapsedSeconds: time.Duration(p.Meta.End - p.Meta.Start).Seconds(),
		Lost:           p.Meta.Lost, Program: o.jsonFunctions(o.program), Functions: o.jsonFunctions(o.functions),
		Parts: o.fractions(o.parts), BlockedSeconds: blockedTime(p).Seconds(), Tiers: o.fractions(o.tiers),
		Lines: []summaryLine{}, Findings: []summaryFinding{}, Warnings: []summaryWarning{},
	}
	for _, line := range first(o.lines, shape, AllRows) {
		place := o.place(line.function)
		place.File, place.Line = line.File, line.Line
		d.Lines = append(d.Lines, summaryLine{place, o.fraction(line.self)})
	}
	for _, f := range o.findings {
		d.Findings = append(d.Findings, summaryFinding{f.code, f.message(p), o.place(f.function), o.fraction(f.weight)})
	}
	reach := newReach(p)
	for _, w := range p.Diagnostics {
		d.Warnings = append(d.Warnings, summaryWarning{w.Code, w.Path, w.Message, w.Fix, reach.samples(&w)})
	}
	for _, cut := range byCount(o.cuts) {
		cause, fix := cut.Explain(&p.Meta)
		d.Warnings = append(d.Warnings, summaryWarning{
			Code: "truncated", Message: o.share(o.cuts[cut]) + " of stacks end early: " + cause, Fix: fix,
			Samples: o.event.InSamples(o.cuts[cut]),
		})
	}
	encoder := json.NewEncoder(dst)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}

func (o *overview) fraction(weight int64) float64 { return float64(weight) / float64(o.whole) }

func (o *overview) fractions(weights map[string]int64) map[string]float64 {
	all := make(map[string]float64, len(weights))
	for name, weight := range weights {
		all[name] = o.fraction(weight)
	}
	return all
}

func (o *overview) place(function int32) summaryPlace {
	if function == model.None {
		return summaryPlace{}
	}
	f := &o.p.Functions[function]
	place := summaryPlace{Function: cmp.Or(f.Name, f.Label), Tier: f.Tier, File: f.File, Line: max(f.Line, 0)}
	// A dump's name holds a pid, and says nothing about the function.
	if f.Module != model.None && f.Kind != model.JIT {
		place.Module = o.p.Modules[f.Module].Name
	}
	return place
}

func (o *overview) jsonFunctions(rows []Row) []summaryFunction {
	all := make([]summaryFunction, len(rows))
	for i, r := range rows {
		all[i] = summaryFunction{summaryLine{o.place(r.Function), o.fraction(r.Self)}, o.fraction(r.Total)}
	}
	return all
}
