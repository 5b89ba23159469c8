package pack

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
)

// A jointCode moves a site to the first pack that has its function. Otherwise each
// window's copy of a function would show as another compilation, with a listing of its own.
type jointCode struct {
	natives map[nativeKey]*image.Binary
	codes   map[codeKey]image.Site
}

type nativeKey struct {
	path, buildID string
	function      uint64
}

type codeKey struct {
	program          *image.Program
	path, name, tier string
	addr, size, time uint64
}

func (j *jointCode) site(s image.Site) image.Site {
	if j.natives == nil {
		j.natives, j.codes = map[nativeKey]*image.Binary{}, map[codeKey]image.Site{}
	}
	switch {
	case s.Kind == model.Native && s.Binary != nil:
		s.Binary = j.binary(s.Binary, s.FileOffset)
	case s.Code != nil && s.Era == nil:
		return j.generated(s)
	}
	return s
}

func (j *jointCode) binary(b *image.Binary, offset uint64) *image.Binary {
	object, err := b.Open()
	if err != nil || len(object.BuildID) == 0 {
		return b
	}
	addr, mapped := object.Addr(offset)
	if !mapped {
		return b
	}
	key := nativeKey{b.Request.Path, string(object.BuildID), addr}
	if symbol, named := b.Source().Symbol(addr); named {
		key.function = symbol.Addr
	}
	if j.natives[key] == nil {
		j.natives[key] = b
	}
	return j.natives[key]
}

func (j *jointCode) generated(s image.Site) image.Site {
	code := s.Code
	key := codeKey{s.Feed.Program, s.Feed.Request.Path, code.Name(), "", code.Addr, code.Size, code.Time}
	if details := code.Details(); details != nil {
		key.tier, key.time = details.Tier.Name, 0 // Its time is only that at which a reader came upon it.
	}
	first, seen := j.codes[key]
	if !seen || first.Code == code || !takeDetails(first, s) {
		j.codes[key] = s
		return s
	}
	first.Offset = s.Offset
	return first
}

// takeDetails gives some code what a later pack knows of a site in it. It reports false if they disagree.
func takeDetails(first, later image.Site) bool {
	own, theirs := first.Code.Details(), later.Code.Details()
	if own == nil || theirs == nil {
		return own == theirs
	}
	book, from := first.Code.Catalog.Book(), later.Code.Catalog.Book()
	isSame := func(a, b facts.Place) bool {
		return a.Line == b.Line && a.Column == b.Column && book.Functions[a.Function] == from.Functions[b.Function]
	}
	have, span := own.SpanAt(later.Offset), theirs.SpanAt(later.Offset)
	switch {
	case have != nil:
		if span == nil || !slices.EqualFunc(have.Places, span.Places, isSame) {
			return false
		}
	case span != nil:
		if !addSpan(book, own, from, *span) {
			return false
		}
	}
	if own.Bytes == nil && theirs.Bytes != nil {
		own.Bytes = theirs.Bytes
		for call, name := range later.Feed.Summary.Callees {
			if call.From == later.Code {
				first.Feed.Summary.Callees[image.Call{From: first.Code, To: call.To}] = name
			}
		}
	}
	return true
}

// addSpan copies a span from another book, unless it overlaps one that the code has.
func addSpan(book *jitcode.Book, code *jitcode.Details, from *jitcode.Book, span facts.Span) bool {
	if slices.ContainsFunc(code.Spans, func(s facts.Span) bool { return s.Start < span.End && span.Start < s.End }) {
		return false
	}
	span.Places = slices.Clone(span.Places)
	for i, place := range span.Places {
		function := from.Functions[place.Function]
		if !slices.Contains(book.Functions, function) {
			book.Functions = append(book.Functions, function)
		}
		span.Places[i].Function = int32(slices.Index(book.Functions, function))
	}
	byStart := func(a, b facts.Span) int { return cmp.Compare(a.Start, b.Start) }
	at, _ := slices.BinarySearchFunc(code.Spans, span, byStart)
	code.Spans = slices.Insert(code.Spans, at, span)
	return true
}
