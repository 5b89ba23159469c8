package report

import "github.com/jitscope/jitscope/internal/model"

// Quotes has the lines that listings need, by file and number. For each, it has where its later pieces start.
type Quotes map[string]map[int32][]int32

// Quoted returns the lines that the listings of a profile's functions show, however long they are.
func Quoted(p *model.Profile) Quotes {
	quotes, lister := Quotes{}, NewLister(p, Limits{})
	for function := range p.Functions {
		for _, e := range lister.Source(int32(function)).Excerpts {
			if quotes[e.File] == nil {
				quotes[e.File] = map[int32][]int32{}
			}
			for _, line := range append(e.Lines, Line{Number: e.owner}) {
				starts := quotes[e.File][line.Number]
				if line.skipped > 0 {
					starts = append(starts, line.skipped)
				}
				quotes[e.File][line.Number] = starts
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
		if starts, needed := quoted[int32(i+1)]; needed {
			lines[i] = onlyPieces(line, starts)
		}
	}
	return lines
}
