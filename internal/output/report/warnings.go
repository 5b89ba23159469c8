package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// perCode keeps a recording of a thousand processes from printing a thousand warnings.
const perCode = 5

// Warnings writes a profile's diagnostics, each with its fix.
func Warnings(dst io.Writer, p *model.Profile) error {
	var b strings.Builder
	seen := map[string]int64{}
	for _, d := range p.Diagnostics {
		seen[d.Code]++
		if seen[d.Code] > perCode {
			continue
		}
		fmt.Fprintf(&b, "warning[%s]: %s\n  fix: %s\n", d.Code, warningText(p, d), model.Printable(d.Fix))
	}
	for _, code := range byCount(seen) {
		if more := seen[code] - perCode; more > 0 {
			fmt.Fprintf(&b, "warning[%s]: the same for %s with fewer samples\n", code,
				Count(int(more), "more file", "more files"))
		}
	}
	_, err := io.WriteString(dst, b.String())
	return err
}

// warningText says printably what a warning is about, and how much it affects.
func warningText(p *model.Profile, d model.Diagnostic) string {
	text := d.Message
	if d.Path != "" {
		text = d.Path + ": " + text
	}
	if d.Samples > 0 {
		text += fmt.Sprintf(" (%s of samples)", Share(d.Weight, p.FineWhole()))
	}
	return model.Printable(text)
}
