package symbolize

import (
	"errors"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
)

// A codeReader implements model.Code.
type codeReader struct {
	*Symbolizer

	linesOf *jitcode.Code
	lines   jitcode.Lines
}

func (c *codeReader) Bytes(row int32) ([]byte, error) {
	switch s := c.symbols[row]; {
	case standIn.MatchString(s.pattern):
		return nil, errors.New("it spells a pattern that was made at run time; --keep-private shows it")
	case s.code != nil:
		return s.code.Bytes()
	case s.binary != nil && !c.HasCode(s.binary, s.Name):
		return nil, errors.New("it is a runtime's or the C library's own; record with --all-frames to see it")
	case s.binary != nil:
		object, err := s.binary.Open()
		if err != nil {
			return nil, err
		}
		return object.ReadAddr(s.Addr, s.Size)
	}
	return nil, errors.New("the kernel's machine code is not recorded")
}

func (c *codeReader) Positions(row int32, offset uint64) (positions []model.Position) {
	s := c.symbols[row]
	if c.options.NoLines || (s.code == nil && s.binary == nil) {
		return nil
	}
	if s.code == nil && !c.HasLines(s.binary) {
		return nil
	}
	if s.code == nil {
		for _, frame := range s.binary.Source().Frames(s.Addr + offset) {
			positions = append(positions, model.Position{File: frame.File, Line: frame.Line})
		}
		return positions
	}
	c.caches.Lock()
	defer c.caches.Unlock()
	if s.code.Details() != nil {
		return c.positionsIn(s, offset)
	}
	if c.linesOf != s.code {
		c.linesOf, c.lines = s.code, c.codes.lines(s.code)
	}
	if s.inlining != nil {
		for _, at := range positionsAt(s.inlining, c.lines, offset) {
			positions = append(positions, c.originals.shown(s, at))
		}
		return positions
	}
	if line, ok := c.lines.At(offset); ok {
		return []model.Position{c.originals.shown(s, position{line.File, line.Line, line.Column})}
	}
	return nil
}

func (c *codeReader) Target(row int32, addr uint64) string {
	s := c.symbols[row]
	if s.code != nil {
		return c.Callee(s.feed, s.code, addr)
	}
	if s.binary == nil {
		return ""
	}
	found, _ := s.binary.Source().Symbol(addr)
	name, _ := c.namer(s.binary).demangled(found.Name)
	return name
}

func (c *codeReader) Compilations(visit func(model.Compilation)) {
	for _, feed := range c.view.Feeds() {
		c.Loads(feed, visit)
	}
}
