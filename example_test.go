package jitscope_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jitscope/jitscope"
)

// This finds the JIT function with the most samples, and writes a profile for go tool pprof.
func Example() {
	ctx := context.Background()
	profile, err := jitscope.Convert(ctx, "examples/recording/perf.data", jitscope.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer profile.Close()
	for _, d := range profile.Diagnostics() {
		fmt.Printf("%s: %s\n", d.Path, d.Message)
	}

	counts, hottest := map[string]int{}, ""
	for sample := range profile.Samples() {
		for leaf := range sample.Frames() {
			counts[leaf.Function]++
			if leaf.Kind == "jit" && counts[leaf.Function] > counts[hottest] {
				hottest = leaf.Function
			}
			break
		}
	}
	fmt.Println(hottest)

	out, err := os.CreateTemp("", "*.pb.gz")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(out.Name())
	defer out.Close()
	if err := profile.Write(ctx, out, "pprof"); err != nil {
		log.Fatal(err)
	}
	// Output: hot_leaf
}
