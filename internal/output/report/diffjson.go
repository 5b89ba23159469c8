package report

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
)

// diffDocument is the JSON of a comparison. docs/diff.md describes its fields.
type diffDocument struct {
	By          compare.By     `json:"by"`
	Unit        string         `json:"unit"`
	Before      diffSide       `json:"before"`
	After       diffSide       `json:"after"`
	Significant bool           `json:"significant"`
	Gate        *diffGate      `json:"gate,omitempty"`
	Functions   []diffFunction `json:"functions"`
	Warnings    []diffWarning  `json:"warnings"`
}

type diffSide struct {
	Total   float64 `json:"total"`
	Outside float64 `json:"outside"`
	Runs    int     `json:"runs"`
}

type diffGate struct {
	Limit   float64  `json:"limit"`
	Failed  bool     `json:"failed"`
	Reasons []string `json:"reasons,omitempty"`
}

type diffFunction struct {
	Function         string     `json:"function"`
	File             string     `json:"file,omitempty"`
	Line             int32      `json:"line,omitempty"`
	Module           string     `json:"module,omitempty"`
	Variant          string     `json:"variant,omitempty"`
	Tier             string     `json:"tier,omitempty"`
	Before           diffValues `json:"before"`
	After            diffValues `json:"after"`
	Significant      bool       `json:"significant"`
	TotalSignificant bool       `json:"totalSignificant"`
	Uncertain        bool       `json:"uncertain,omitempty"`
}

type diffValues struct {
	Self  float64 `json:"self"`
	Total float64 `json:"total"`
}

type diffWarning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// WriteJSON writes the comparison as one object.
func (d *Diff) WriteJSON(dst io.Writer) error {
	side := func(side int) diffSide { return diffSide{d.Whole.Mean[side], d.Outside.Mean[side], len(d.Runs[side])} }
	doc := diffDocument{
		By: d.By, Unit: d.Unit, Before: side(compare.Before), After: side(compare.After),
		Significant: d.Whole.Significant, Functions: []diffFunction{}, Warnings: []diffWarning{},
	}
	if d.Verdict != nil {
		doc.Gate = &diffGate{d.Verdict.Limit, d.Verdict.Failed(), d.Reasons(model.Printable)}
	}
	rows, _ := d.rows(true)
	for _, c := range rows {
		doc.Functions = append(doc.Functions, newDiffFunction(c))
	}
	for _, w := range d.Warnings {
		doc.Warnings = append(doc.Warnings, diffWarning{w.Code, w.Message, w.Fix})
	}
	encoder := json.NewEncoder(dst)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(doc)
}

func newDiffFunction(c *compare.Change) diffFunction {
	f := c.Function
	values := func(side int) diffValues { return diffValues{c.Self.Mean[side], c.Total.Mean[side]} }
	row := diffFunction{
		Function: cmp.Or(f.Name, f.Label), File: f.File, Line: f.Line, Variant: f.Variant, Tier: f.Tier,
		Before: values(compare.Before), After: values(compare.After),
		Significant: c.Self.Significant, TotalSignificant: c.Total.Significant, Uncertain: c.Uncertain,
	}
	if f.Kind != model.JIT && f.Module != model.None {
		row.Module = c.Profile.Modules[f.Module].Name
	}
	return row
}
