package convert_test

import (
	"io"
	"os"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
)

// BenchmarkRecording converts the file in $RECORDING, for profiling with -cpuprofile.
func BenchmarkRecording(b *testing.B) {
	path := os.Getenv("RECORDING")
	if path == "" {
		b.Skip("set RECORDING to the path of a recording")
	}
	format, err := convert.FormatOf(".json.gz")
	if err != nil {
		b.Fatal(err)
	}
	for name, options := range map[string]convert.Options{"lines": {}, "names": {NoLines: true}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				result, err := convert.Run(b.Context(), path, options)
				if err == nil {
					err = result.Write(b.Context(), io.Discard, format)
					_ = result.Close()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
