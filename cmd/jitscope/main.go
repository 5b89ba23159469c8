// Command jitscope is a profiler for JIT-compiled programs on Linux.
package main

import (
	"os"

	"github.com/jitscope/jitscope/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
