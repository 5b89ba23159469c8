// Package harness runs a built jitscope and real programs for the end-to-end tests.
package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// ToolsDir is where .ci/install puts the programs that the system's packages lack.
func ToolsDir() string {
	if dir := os.Getenv("JITSCOPE_TOOLS"); dir != "" {
		return dir
	}
	cache, _ := os.UserCacheDir() // without one, no tool is found there
	return filepath.Join(cache, "jitscope-tools")
}

// Need returns the path of a program on PATH, or of one under ToolsDir, such as
// "py313/bin/python". Without it the test is skipped, or fails under CI=true.
func Need(t testing.TB, program string) string {
	t.Helper()
	for _, candidate := range []string{program, filepath.Join(ToolsDir(), program)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, program+" is not installed; .ci/install installs it")
	return ""
}

// Missing skips a test for want of something, or fails it under CI=true.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}
