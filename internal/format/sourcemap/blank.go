package sourcemap

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode/utf16"
)

// Blank returns a script that maps like one with an inline map, but holds none of its text, nor that of its
// originals: only spaces, line ends, and the map's paths and positions. It returns nil without such a map.
func Blank(script []byte) []byte {
	link := Link(script)
	if !IsInline(link) {
		return nil
	}
	var blank []byte
	code := strings.TrimPrefix(string(script), bom)
	for _, r := range code[:strings.LastIndex(code, link)] {
		if strings.ContainsRune("\r\n\u2028\u2029", r) {
			blank = append(blank, string(r)...)
		} else {
			blank = append(blank, "  "[:utf16.RuneLen(r)]...)
		}
	}
	blank = append(blank, "//# sourceMappingURL=data:application/json;base64,"...)
	return base64.StdEncoding.AppendEncode(blank, blankMap(link))
}

// blankMap returns nothing for a damaged map, which thus stays one.
func blankMap(link string) []byte {
	data, err := Inline(link)
	if err != nil {
		return nil
	}
	d, err := parseDocument(data)
	if err != nil {
		return nil
	}
	d.dropText()
	data, _ = json.Marshal(d) // What was decoded can be encoded.
	return data
}

func (d *document) dropText() {
	if d == nil {
		return
	}
	d.Contents = nil
	clear(d.Names)
	for i, name := range d.Sources {
		if sourcePath("", "", name) == "" {
			d.Sources[i] = ""
		}
	}
	for _, s := range d.Sections {
		s.Map.dropText()
	}
}
