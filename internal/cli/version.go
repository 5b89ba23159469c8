package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
)

// packaging/build sets these. Otherwise the Go toolchain's own record of the build stands in.
var release, commit string

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return describeBuild(info, release, commit)
}

func describeBuild(info *debug.BuildInfo, release, commit string) string {
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	if commit == "" && settings["vcs.revision"] != "" {
		commit = fmt.Sprintf("%.12s", settings["vcs.revision"])
		if settings["vcs.modified"] == "true" {
			commit += "-dirty"
		}
	}
	release = cmp.Or(release, strings.Trim(info.Main.Version, "v()"), "devel")
	if commit == "" {
		return release
	}
	return release + " (commit " + commit + ")"
}
