// Package html writes a profile, or the difference of two, as one page that
// opens from disk and loads nothing.
//
// Nothing from a recording becomes markup: it travels as compressed JSON in
// base64, and the scripts in web/ put it on the page as text.
//
// The scripts need no build step: they are joined as a page is written. So they may use only
// "import { a, b } from './x.js';" on one line, and "export" before a function, class or const.
// "npm run lint" checks them, and e2e/report drives them in Chromium. There, with JITSCOPE_SCREENSHOTS
// set to a folder, TestLayout saves every view in both themes and widths.
package html

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

//go:embed web/*.js web/*.css
var web embed.FS

// The policy allows the page's own script and style, and nothing else.
const head = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src '%s'; style-src '%s'; ` +
	`base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>jitscope</title>
<style>%s</style>
</head>
<body>
<p class="empty">Loading the profile… This page needs JavaScript.</p>
`

// Wrote reports whether a file is one of these pages, from any release.
func Wrote(src io.ReaderAt, size int64) bool {
	start, _ := io.ReadAll(io.NewSectionReader(src, 0, min(size, 1024))) // What is unreadable is no such page.
	return bytes.HasPrefix(start, []byte("<!DOCTYPE html>\n")) &&
		bytes.Contains(start, []byte("require-trusted-types-for")) &&
		bytes.Contains(start, []byte("<title>jitscope</title>"))
}

// A block is data that the page unpacks when it first needs it.
type block struct {
	id    string
	value any
}

// writePage writes the page whose script starts at the module entry.
func writePage(dst io.Writer, entry string, blocks ...block) error {
	script, err := link(web, "web", entry)
	if err != nil {
		return err
	}
	style, err := web.ReadFile("web/style.css")
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(dst, 64<<10)
	css := unixLines(string(style))
	fmt.Fprintf(w, head, digest(script), digest(css), css)
	for _, b := range blocks {
		fmt.Fprintf(w, `<script type="application/gzip" id="%s">`, b.id)
		if err := pack(w, b.value); err != nil {
			return err
		}
		fmt.Fprint(w, "</script>\n")
	}
	fmt.Fprintf(w, "<script type=\"module\">%s</script>\n</body>\n</html>\n", script)
	return w.Flush()
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func pack(dst io.Writer, value any) error {
	text := base64.NewEncoder(base64.StdEncoding, dst)
	const level = 3                          // The default takes half as long again, and saves a twentieth.
	z, _ := gzip.NewWriterLevel(text, level) // Only the level could be wrong.
	if err := encode(z, value); err != nil {
		return err
	}
	if err := z.Close(); err != nil {
		return err
	}
	return text.Close()
}

// encode takes the listings one by one, since the library holds all the text of a value in memory.
func encode(dst io.Writer, value any) error {
	w := bufio.NewWriterSize(dst, 64<<10)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	listings, isList := value.([]*listing)
	if !isList || len(listings) == 0 {
		return cmp.Or(encoder.Encode(value), w.Flush())
	}
	separator := "["
	for _, l := range listings {
		fmt.Fprint(w, separator)
		if err := encoder.Encode(l); err != nil {
			return err
		}
		separator = ","
	}
	fmt.Fprint(w, "]")
	return w.Flush()
}
