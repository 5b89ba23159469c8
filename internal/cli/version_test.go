package cli

import (
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheCommit(t *testing.T) {
	stamped := &debug.BuildInfo{Main: debug.Module{Version: "v1.2.0"}, Settings: []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: "true"},
	}}
	for want, got := range map[string]string{
		"1.2.0 (commit 0123456789ab-dirty)": describeBuild(stamped, "", ""),
		"1.3.0 (commit fedcba987654)":       describeBuild(stamped, "1.3.0", "fedcba987654"),
		"devel":                             describeBuild(&debug.BuildInfo{}, "", ""),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
