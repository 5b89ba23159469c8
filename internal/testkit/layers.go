package testkit

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

var pageBlock = regexp.MustCompile(`<script type="application/gzip"[^>]*>([^<]*)`)

// Unpacked returns an output with all that zip, gzip, zstd or a page's blocks hide in it.
func Unpacked(t testing.TB, content []byte) []byte {
	t.Helper()
	all := bytes.Clone(content)
	add := func(src io.Reader, err error) {
		var inner []byte
		if err == nil {
			inner, err = io.ReadAll(src)
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, Unpacked(t, inner)...)
	}
	src := bytes.NewReader(content)
	if archive, err := zip.NewReader(src, src.Size()); err == nil {
		for _, f := range archive.File {
			add(f.Open())
		}
	} else if f, err := perfdata.Open(perfdata.Part{Data: src, Size: src.Size()}); err == nil {
		var records bytes.Buffer
		add(&records, f.Records(t.Context(), func(r *perfdata.Record) error {
			records.Write(r.Data)
			return nil
		}))
	} else if bytes.HasPrefix(content, []byte("\x1f\x8b")) {
		add(gzip.NewReader(src))
	} else {
		for _, block := range pageBlock.FindAllSubmatch(content, -1) {
			add(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(block[1])), nil)
		}
	}
	return all
}
