//go:build !linux

package record

import (
	"fmt"
	"runtime"

	"github.com/jitscope/jitscope/internal/model"
)

// Run fails, since only Linux can record.
func Run(Options) (*Recording, error) {
	return nil, fmt.Errorf("recording needs Linux, and this is %s; "+
		"record there with -o NAME.jitpack, and read that file here", runtime.GOOS)
}

// RunWindows fails as Run does.
func RunWindows(o Options, _ func(*Window)) (status int, err error) {
	_, err = Run(o)
	return 0, err
}

// Orphans finds nothing, since nothing is recorded here.
func Orphans(string) []model.Diagnostic { return nil }
