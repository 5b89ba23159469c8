package compare

import (
	"cmp"
	"path"
)

// alignFolders serves runs from two checkouts. A file that only the second run
// has takes the path of the one, which only the first has, that ends most like it.
func (m *matcher) alignFolders() {
	var files [2]map[string]bool
	for side, entries := range m.entries {
		files[side] = map[string]bool{}
		for _, e := range entries {
			files[side][e.file] = true
		}
	}
	ends := map[string][2][]string{}
	for side := range files {
		for file := range files[side] {
			for at := len(file) - len(path.Base(file)); file != "" && !files[1-side][file] && at >= 0; at-- {
				if at == 0 || file[at-1] == '/' {
					group := ends[file[at:]]
					group[side] = append(group[side], file)
					ends[file[at:]] = group
				}
			}
		}
	}
	renamed := map[string]string{}
	for _, group := range ends {
		if len(group[Before]) == 1 && len(group[After]) == 1 {
			renamed[group[After][0]] = group[Before][0]
		}
	}
	for _, e := range m.entries[After] {
		e.file = cmp.Or(renamed[e.file], e.file)
	}
}
