package html

import "github.com/jitscope/jitscope/internal/model"

// A tier is a kind of code, or a runtime's tier. Its shade names a colour in style.css.
type tier struct {
	Name  string `json:"name"`
	Shade string `json:"shade"`
}

var (
	levelShades = map[model.Level]string{
		model.Unranked: "jit", model.Interpreted: "interpreted", model.Baseline: "baseline",
		model.MidTier: "mid", model.Optimized: "optimized", model.Stub: "stub",
	}
	kindShades = map[model.Kind]string{
		model.Unknown: "unknown", model.Truncated: "unknown", model.JIT: "jit", model.Native: "native",
		model.Kernel: "kernel",
	}
)

func tierOf(kind model.Kind, t model.Tier) tier {
	if t.Name == "" {
		return tier{kind.String(), kindShades[kind]}
	}
	return tier{model.Printable(t.Name), levelShades[t.Level]}
}

// A table gives each distinct value a row.
type table[T comparable] struct {
	rows  []T
	index map[T]int32
}

func newTable[T comparable]() *table[T] { return &table[T]{rows: []T{}, index: map[T]int32{}} }

func (t *table[T]) row(value T) int32 {
	row, seen := t.index[value]
	if !seen {
		row = int32(len(t.rows))
		t.index[value] = row
		t.rows = append(t.rows, value)
	}
	return row
}
