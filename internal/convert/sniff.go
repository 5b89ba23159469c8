package convert

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const giveRecording = "give the perf.data that perf record wrote"

// lookalikes are the files that people pass by mistake, by how they start.
var lookalikes = []struct{ pattern, what, advice string }{
	{
		`^(DTiJ|JiTD)`, "a jitdump, which names code but holds no samples",
		"run jitscope convert perf.data, which finds the dump by itself, or jitscope inspect to list it",
	},
	{`^\x7fELF`, "a program", "profile it with jitscope record -- PROGRAM"},
	{
		`(?m)^\s*\S.*\s\d+(/\d+)?\s+(\[\d+\]\s+)?\d+\.\d+:\s`, "the text that perf script prints",
		"run jitscope convert on the perf.data that it came from",
	},
	{
		`^(0x)?[0-9a-fA-F]+[ \t]+(0x)?[0-9a-fA-F]+[ \t]+\S`, "a perf map, which names code but holds no samples",
		"run jitscope convert perf.data, which finds the map by itself",
	},
	{`^\s*[{\[]`, "JSON", giveRecording},
	{`^\S.*;.* \d+\r?\n`, "folded stacks", giveRecording},
}

var archives = map[string]string{"\x1f\x8b": "gzip", "\x28\xb5\x2f\xfd": "zstd", "\xfd7zXZ": "xz", "BZh": "bzip2"}

// describeOther says what a file is that is no recording.
func describeOther(part perfdata.Part) error {
	head := make([]byte, 4096)
	n, _ := part.Data.ReadAt(head, 0) // a short file is described by what it has
	head = head[:n]
	if n == 0 {
		return fmt.Errorf("%w: it is empty", perfdata.ErrNotPerfData)
	}
	for magic, name := range archives {
		if bytes.HasPrefix(head, []byte(magic)) {
			return fmt.Errorf("%w: it looks like a %s file; unpack it first", perfdata.ErrNotPerfData, name)
		}
	}
	for _, l := range lookalikes {
		if regexp.MustCompile(l.pattern).Match(head) {
			return fmt.Errorf("%w: it looks like %s; %s", perfdata.ErrNotPerfData, l.what, l.advice)
		}
	}
	what := "binary data of another kind"
	if utf8.Valid(head[:max(n-utf8.UTFMax, 0)]) && !bytes.ContainsRune(head, 0) {
		what = "text"
	}
	return fmt.Errorf("%w: it looks like %s; %s", perfdata.ErrNotPerfData, what, giveRecording)
}
