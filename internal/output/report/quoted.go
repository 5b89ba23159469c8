package report

import "github.com/jitscope/jitscope/internal/model"

// Quotes has the lines that listings need, by file.
type Quotes map[string]*quotedLines

type quotedLines struct {
	isNeeded []bool // by number
	// pieces has where the later pieces of a long line start.
	pieces map[int32][]int32
}

// Quoted returns the lines that the listings of a profile's functions show, however long they are.
func Quoted(p *model.Profile) Quotes {
	quotes, lister := Quotes{}, NewLister(p, Limits{})
	for function := range p.Functions {
		for _, e := range lister.Source(int32(function)).Excerpts {
			if file, err := p.Sources.Read(e.File); err == nil {
				quotes.add(&e, len(file.Lines))
			}
		}
	}
	return quotes
}

func (q Quotes) add(e *Excerpt, count int) {
	if q[e.File] == nil {
		q[e.File] = &quotedLines{make([]bool, count+1), map[int32][]int32{}}
	}
	quoted := q[e.File]
	quoted.isNeeded[e.owner] = true
	for _, line := range e.Lines {
		if int(line.Number) <= count {
			quoted.isNeeded[line.Number] = true
		}
		if line.skipped > 0 {
			quoted.pieces[line.Number] = append(quoted.pieces[line.Number], line.skipped)
		}
	}
}

// Only returns as much of a file's text as gives the same listings. Each other line is "…".
func (q Quotes) Only(path string, file *model.SourceFile) []byte {
	const omitted = "…\n"
	text, quoted := make([]byte, 0, len(omitted)*len(file.Lines)+len(file.Text)/4), q[path]
	for i, line := range file.Lines {
		if quoted == nil || !quoted.isNeeded[i+1] {
			text = append(text, omitted...)
			continue
		}
		text = append(text, onlyPieces(line, quoted.pieces[int32(i+1)])...)
		text = append(text, '\n')
	}
	return text
}
