package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/disasm"
	"github.com/jitscope/jitscope/internal/model"
)

const usualContext, maxCode = 8, 16 << 20

// Disassemble fills in the Instructions of one of a function's Versions, or its Note.
func (l *Lister) Disassemble(function int32, v *Version) {
	code, err := l.decode(v.Symbol)
	if err != nil {
		v.Note = "There is no machine code to show: " + err.Error() + "."
		return
	}
	all, context := code.Instructions, cmp.Or(l.Context, usualContext)
	whole := !v.Inlined && (l.Instructions == 0 || len(all) <= l.Instructions)
	sites, keep := map[int][]int32{}, make([]bool, len(all))
	rows := min(len(all), len(v.Sites)*(2*context+1))
	if whole {
		rows = len(all)
	}
	v.Instructions = slices.Grow(v.Instructions, rows)
	for _, site := range v.Sites {
		offset := SiteOffset(l.p, site)
		at := sort.Search(len(all), func(i int) bool { return uint64(all[i].Offset+all[i].Size) > offset })
		sites[at] = append(sites[at], site)
		for i := max(at-context, 0); i < min(at+context+1, len(all)); i++ {
			keep[i] = true
		}
	}
	start := l.p.Symbols[v.Symbol].Addr
	for i, in := range all {
		if !whole && !keep[i] {
			continue
		}
		row := Instruction{Offset: in.Offset, Size: in.Size, Text: code.Text(in), Sites: sites[i]}
		if in.Target != 0 && (in.Target == start || !code.Holds(in.Target)) {
			row.Target = l.p.Code.Target(v.Symbol, in.Target)
		}
		position := l.position(function, v, &row)
		row.File, row.Line = position.File, position.Line
		v.Instructions = append(v.Instructions, row)
	}
}

func (l *Lister) decode(symbol int32) (*disasm.Code, error) {
	s := &l.p.Symbols[symbol]
	if s.Size > maxCode {
		return nil, fmt.Errorf("it is larger than %d MiB", maxCode>>20)
	}
	code, err := l.p.Code.Bytes(symbol)
	switch {
	case err != nil:
		return nil, err
	case len(code) == 0:
		return nil, errors.New("its symbol has no size")
	case len(bytes.TrimLeft(code, "\x00")) == 0:
		return nil, fmt.Errorf("its %d bytes are all zero, as when a runtime logs code before it writes it", len(code))
	}
	return l.decoder.Decode(cmp.Or(l.p.Modules[s.Module].Arch, l.p.Meta.Arch), code, s.Addr)
}

// position returns an instruction's place in the function, not in what was inlined into it.
func (l *Lister) position(function int32, v *Version, in *Instruction) model.Position {
	p := l.p
	if len(in.Sites) > 0 { // agree with the line that its samples count for
		site := &p.Sites[in.Sites[0]]
		for _, frame := range p.Frames[site.Frame : site.Frame+site.FrameCount] {
			if frame.Function == function && frame.Line > 0 {
				return model.Position{File: frame.File, Line: frame.Line}
			}
		}
	}
	positions := p.Code.Positions(v.Symbol, uint64(in.Offset))
	if len(positions) > 0 && !v.Inlined {
		return positions[0]
	}
	for _, position := range slices.Backward(positions) {
		if position.File == p.Functions[function].File {
			return position
		}
	}
	return model.Position{}
}
