package html

import (
	"io"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
	"github.com/jitscope/jitscope/internal/output/report"
)

// diffData is a comparison. Its pairs hold before, then after. web/diff.js describes its fields.
type diffData struct {
	Heading     heading      `json:"heading"`
	Sides       [2]diffSide  `json:"sides"`
	Unit        string       `json:"unit"`
	Whole       measure      `json:"whole"`
	Outside     measure      `json:"outside"`
	Gate        []string     `json:"gate"`
	Changes     []change     `json:"changes"`
	Calls       tree         `json:"calls"`
	Self        [2][]float32 `json:"self"`
	Significant []int32      `json:"significant"`
}

type diffSide struct {
	Title string `json:"title"`
	Size  string `json:"size"`
}

type measure struct {
	Mean        [2]float64 `json:"mean"`
	Significant bool       `json:"significant"`
}

type change struct {
	function
	Self      measure `json:"self"`
	Total     measure `json:"total"`
	Uncertain bool    `json:"uncertain,omitempty"`
}

// WriteDiff writes a differential flame graph, and the table of what changed.
func WriteDiff(dst io.Writer, diff *report.Diff) error {
	d := diffData{
		Heading: diffHeading(diff), Unit: model.Printable(diff.Unit), Gate: []string{}, Changes: []change{},
		Whole: measure(diff.Whole), Outside: measure(diff.Outside), Significant: []int32{},
	}
	for side, runs := range diff.Runs {
		d.Sides[side] = diffSide{model.Printable(runs[0].Profile.Meta.Title), report.DescribeSide(runs)}
	}
	if diff.Verdict != nil {
		d.Gate = append([]string{report.GateHeadline(diff.Verdict)}, diff.Reasons(model.Printable)...)
	}
	for _, c := range diff.Changes {
		f := function{
			Name: model.Printable(c.Function.Label), Where: model.Printable(report.Where(c.Profile, c.Function)),
			Program: c.Function.Managed,
		}
		d.Changes = append(d.Changes, change{f, measure(c.Self), measure(c.Total), c.Uncertain})
	}
	d.addCalls(diff.Tree())
	return writePage(dst, "diff.js", block{"diff", d})
}

// diffHeading lists what the runs of a side warn of, each code once for a side of several runs.
func diffHeading(diff *report.Diff) heading {
	h := heading{Title: "Before and after", Facts: []string{"by " + string(diff.By)}, Warnings: []warning{}}
	for side, runs := range diff.Runs {
		earlier := map[string]bool{}
		for _, run := range runs {
			warnings := newHeading(run.Profile).Warnings
			warnings = slices.DeleteFunc(warnings, func(w warning) bool { return earlier[w.Code] })
			for _, w := range warnings {
				earlier[w.Code] = true
				w.Text = report.SideNames[side] + ": " + w.Text
				h.Warnings = append(h.Warnings, w)
			}
		}
	}
	for _, w := range diff.Warnings {
		h.Warnings = append(h.Warnings, warning{Code: w.Code, Text: w.Message, Fix: w.Fix})
	}
	return h
}

func (d *diffData) addCalls(calls *compare.Tree) {
	var rowOf []int32
	d.Calls, rowOf = flatten(&calls.Tree, slices.Repeat([]bool{true}, calls.Len()))
	for side := range d.Self {
		d.Self[side] = make([]float32, calls.Len())
		for node, value := range calls.Self[side] {
			d.Self[side][rowOf[node]] = float32(value)
		}
	}
	for node, significant := range calls.Significant {
		if significant {
			d.Significant = append(d.Significant, rowOf[node])
		}
	}
}
