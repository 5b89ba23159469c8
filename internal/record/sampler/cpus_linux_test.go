package sampler

import (
	"os"
	"slices"
	"testing"
)

func TestCPUsThatTheOnlineListHides(t *testing.T) {
	devices := t.TempDir()
	if got := findCPUs(devices, []int{4, 6}); !slices.Equal(got, []cpu{{number: 4}, {number: 6}}) {
		t.Errorf("without sysfs: %v", got)
	}
	_ = os.MkdirAll(devices+"/system/cpu", 0o700)
	_ = os.WriteFile(devices+"/system/cpu/online", []byte("0\n"), 0o600)
	_ = os.WriteFile(devices+"/system/cpu/present", []byte("0-1\n"), 0o600)
	if got := findCPUs(devices, []int{6}); !slices.Equal(got, []cpu{{number: 0}, {number: 1}, {number: 6}}) {
		t.Errorf("got %v", got)
	}
}
