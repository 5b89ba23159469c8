package image

import (
	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// Excerpt is what a pack holds in place of a binary's DWARF. Any part may be missing.
type Excerpt struct {
	// Source covers the sampled functions.
	Source debuginfo.Source
	// DebugFile has the symbols and unwind tables of the separate debug file.
	DebugFile *objfile.File
	// Problems are those that the original debug data had.
	Problems []model.Diagnostic
}

// Excerpted is implemented by the reader of a located binary that comes with an Excerpt.
type Excerpted interface{ Excerpt() Excerpt }

func excerptOf(b *Binary) (e Excerpt) {
	if packed, ok := b.file.ReaderAt.(Excerpted); ok {
		e = packed.Excerpt()
	}
	return e
}

// separateOrExcerpt prefers a whole debug file, which a user may give along with a pack.
func (d *debugData) separateOrExcerpt() debugFile {
	if found := d.findSeparate(); found.object != nil {
		return found
	}
	for _, problem := range d.excerpt.Problems {
		d.report(problem)
	}
	return debugFile{d.excerpt.DebugFile, d.binary.file.Path}
}
