package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/model/compare"
	"github.com/jitscope/jitscope/internal/output/export/html"
	"github.com/jitscope/jitscope/internal/output/report"
)

type diffFlags struct {
	read                readFlags
	inputs              [2][]string
	outputs             []string
	top                 int
	sort, by, failAbove string
	json                bool
	limit               float64 // failAbove as a fraction
}

func (f *diffFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.inputs[compare.Before], "before", nil, "a `FILE` recorded before the change (repeatable)")
	flags.StringArrayVar(&f.inputs[compare.After], "after", nil, "a `FILE` recorded after the change (repeatable)")
	flags.StringVar(&f.by, "by", "", "compare `time|share` (default: time if every command ran to its end)")
	flags.StringVar(&f.failAbove, "fail-above", "",
		"exit with 3 if anything grew, beyond noise, by more than `PERCENT` of the earlier whole")
	flags.IntVar(&f.top, "top", 20, "list `N` functions; 0 lists all, as JSON does by default")
	flags.StringVar(&f.sort, "sort", "self", "rank functions by the change in `self|total`")
	flags.BoolVar(&f.json, "json", false, "print the comparison as JSON")
	flags.StringArrayVarP(&f.outputs, "output", "o", nil,
		"also write `FILE`: .html for a differential flame graph, .md for a pull request (repeatable)")
	f.read.register(cmd)
	flags.Lookup("program-only").DefValue = "true"
}

// check also completes the flags with the arguments.
func (f *diffFlags) check(cmd *cobra.Command, args []string) error {
	if err := f.takeInputs(args); err != nil {
		return err
	}
	for _, path := range f.outputs {
		if diffWriter(path) == nil {
			return fmt.Errorf("a comparison is a page or Markdown; end the name %q with .html or .md", path)
		}
	}
	if f.json && !cmd.Flags().Changed("top") {
		f.top = 0
	}
	switch {
	case f.top < 0:
		return errors.New("--top cannot be negative")
	case f.sort != "self" && f.sort != "total":
		return fmt.Errorf("--sort takes self or total, not %q", f.sort)
	case !slices.Contains([]compare.By{compare.Auto, compare.Time, compare.Share}, compare.By(f.by)):
		return fmt.Errorf("--by takes time or share, not %q", f.by)
	case !cmd.Flags().Changed("fail-above"):
		return nil
	}
	percent, err := strconv.ParseFloat(strings.TrimSuffix(f.failAbove, "%"), 64)
	if err != nil || percent < 0 || math.IsNaN(percent) || math.IsInf(percent, 0) {
		return fmt.Errorf("--fail-above takes a percentage, such as 10%%, not %q", f.failAbove)
	}
	f.limit = percent / 100
	return nil
}

func (f *diffFlags) takeInputs(args []string) error {
	before, after := len(f.inputs[compare.Before]), len(f.inputs[compare.After])
	switch {
	case before+after == 0 && len(args) == 2:
		f.inputs = [2][]string{args[:1], args[1:]}
	case before+after > 0 && len(args) > 0:
		return fmt.Errorf("%q is on neither side; each file needs its own --before or --after", args[0])
	case before == 0 || after == 0:
		return errors.New("give two recordings, or at least one --before and one --after")
	}
	all := slices.Concat(f.inputs[:]...)
	if at := slices.Index(all, "-"); at >= 0 && slices.Contains(all[at+1:], "-") {
		return errors.New("only one recording can come from standard input")
	}
	// A run that counts twice would make the noise look smaller than it is.
	for _, paths := range f.inputs {
		for i, path := range paths {
			if slices.Contains(paths[:i], path) {
				return fmt.Errorf("%s is given twice for one side", path)
			}
		}
	}
	return nil
}

// diffWriter returns nil for a name that tells no format.
func diffWriter(path string) func(*report.Diff, io.Writer) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".html":
		return func(d *report.Diff, dst io.Writer) error { return html.WriteDiff(dst, d) }
	case ".md":
		return (*report.Diff).WriteMarkdown
	}
	return nil
}
