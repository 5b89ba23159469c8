package report

import "github.com/jitscope/jitscope/internal/model"

// Quotes has the numbers of the lines that listings need, by file.
type Quotes map[string]map[int32]bool

// Quoted returns the lines that the listings of a profile's functions show, however long they are.
func Quoted(p *model.Profile) Quotes {
	quotes, lister := Quotes{}, NewLister(p, Limits{})
	for function := range p.Functions {
		for _, e := range lister.Source(int32(function)).Excerpts {
			if quotes[e.File] == nil {
				quotes[e.File] = map[int32]bool{}
			}
			quotes[e.File][e.owner] = true
			for _, line := range e.Lines {
				quotes[e.File][line.Number] = true
			}
		}
	}
	return quotes
}

// Only returns as much of a file as gives the same listings. Each other line is "…".
func (q Quotes) Only(path string, file *model.SourceFile) []string {
	lines, quoted := make([]string, len(file.Lines)), q[path]
	for i, line := range file.Lines {
		lines[i] = "…"
		if quoted[int32(i+1)] {
			lines[i] = lineText(line)
		}
	}
	return lines
}
