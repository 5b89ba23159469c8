package pack

import (
	"io"
	"slices"

	"github.com/jitscope/jitscope/internal/format/facts"
)

// writeFacts writes the sampled code with its spans. The notes for unwinding are left out, since the stacks are walked.
func (w *writer) writeFacts(dst io.Writer, f *storedFeed) error {
	file, numbers := facts.Header(), map[int32]int32{}
	renumber := func(old int32, symbol string) int32 {
		if _, known := numbers[old]; !known {
			function := f.Catalog.Book().Functions[old]
			if symbol != "" {
				function.Symbol = symbol
			}
			numbers[old], file = int32(len(numbers)), facts.Append(file, function)
		}
		return numbers[old]
	}
	for i, code := range f.codes {
		details := code.Details()
		symbol, _ := w.Shown.Symbol(code)
		stored := details.Code
		stored.Function, stored.Notes = renumber(stored.Function, symbol), nil
		file = facts.Append(file, stored)
		for _, span := range details.Spans {
			span.Code, span.Places = int32(i), slices.Clone(span.Places)
			for depth := range span.Places {
				span.Places[depth].Function = renumber(span.Places[depth].Function, "")
			}
			if !w.NoLines {
				file = facts.Append(file, span)
			}
		}
		if bytes := w.machineCode(f, code); bytes != nil {
			file = facts.Append(file, facts.Bytes{Code: int32(i), Bytes: bytes})
		}
		if len(file) < 64<<10 {
			continue
		}
		if _, err := dst.Write(file); err != nil {
			return err
		}
		file = file[:0]
	}
	_, err := dst.Write(file)
	return err
}
