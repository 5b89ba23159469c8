//go:build !linux

package cli

import "os"

// Only Linux records, so these have nothing to do.

func markWindow(string) {}

func isMarkedWindow(string) bool { return false }

func catchToggles(chan<- os.Signal) {}
