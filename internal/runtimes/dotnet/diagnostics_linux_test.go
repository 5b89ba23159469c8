package dotnet

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestExchange(t *testing.T) {
	const header = magic + "\x18\x00\xff"
	for answer, want := range map[string]string{
		header + "\x00\x00\x00\x00\x00\x00\x00": "",
		header + "\xff\x00\x00\x85\x13\x13\x80": ".NET 8",
		header + "\xff\x00\x00\x05\x40\x00\x80": "0x80004005",
		header:                                  "no answer",
		strings.Repeat("?", 24):                 "another protocol",
	} {
		var sent bytes.Buffer
		err := exchange(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(answer), &sent}, enablePerfMap, dumpAndMap)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("the answer %q gives %v, want %q", answer, err, want)
		}
		if sent.String() != "DOTNET_IPC_V1\x00\x18\x00\x04\x05\x00\x00\x01\x00\x00\x00" {
			t.Errorf("it sent %q", &sent)
		}
	}
}
