package testkit

import (
	"encoding/json"
	"strings"
)

// Mark says that the first Text on a Line of a script comes from a line of a source. Lines count from 1.
type Mark struct {
	Line     int
	Text     string
	Source   int
	FromLine int
	Name     string
}

// SourceMap returns the map of an ASCII script. The marks are in the script's order, and contents may be nil.
func SourceMap(script string, sources, contents []string, marks ...Mark) []byte {
	lines, names := strings.Split(script, "\n"), []string{}
	var mappings []byte
	var last [5]int
	line := 1
	for i, m := range marks {
		if i > 0 && m.Line == line {
			mappings = append(mappings, ',')
		}
		for ; line < m.Line; line++ {
			mappings, last[0] = append(mappings, ';'), 0
		}
		fields := []int{strings.Index(lines[line-1], m.Text), m.Source, m.FromLine - 1, 0}
		if m.Name != "" {
			fields, names = append(fields, len(names)), append(names, m.Name)
		}
		for j, value := range fields {
			mappings, last[j] = appendVLQ(mappings, value-last[j]), value
		}
	}
	encoded, _ := json.Marshal(map[string]any{ // Strings always encode.
		"version": 3, "sources": sources, "sourcesContent": contents, "names": names, "mappings": string(mappings),
	})
	return encoded
}

func appendVLQ(to []byte, value int) []byte {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	bits := value << 1
	if value < 0 {
		bits = -value<<1 | 1
	}
	for ; bits >= 32; bits >>= 5 {
		to = append(to, digits[32|bits&31])
	}
	return append(to, digits[bits])
}
