package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/model"
)

// selectionFlags are the names that registerSelection adds.
var selectionFlags = []string{"program-only", "thread", "from", "to"}

func registerSelection(cmd *cobra.Command, f *model.Filter) {
	flags := cmd.Flags()
	flags.BoolVar(&f.ProgramOnly, "program-only", false,
		"keep only the program's own frames; other code counts for the function that called it")
	flags.StringArrayVar(&f.Threads, "thread", nil, "keep only the threads with this `NAME` or id (repeatable)")
	flags.Var(&timeBound{f, &f.From}, "from", "keep only samples from `TIME` after the first one, such as 1.5s")
	flags.Var(&timeBound{f, &f.To}, "to", "keep only samples before `TIME` after the first one")
}

// A timeBound is the value of --from or --to. It is checked at once, so that record does not run in vain.
type timeBound struct {
	filter *model.Filter
	value  *time.Duration
}

func (b *timeBound) Type() string { return "duration" }

func (b *timeBound) String() string {
	if *b.value == 0 {
		return ""
	}
	return b.value.String()
}

// Set takes a plain number for seconds.
func (b *timeBound) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New("give a time after the recording's start, such as 1.5s or 200ms")
	}
	*b.value = value
	if f := b.filter; (f.To > 0 || b.value == &f.To) && f.To <= f.From {
		return fmt.Errorf("the end, %v, must come after the start, %v", f.To, f.From)
	}
	return nil
}

// refuseSelection is for a command that copies a recording, and so has no profile to select from.
func refuseSelection(cmd *cobra.Command) {
	for _, name := range selectionFlags {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range selectionFlags {
			if cmd.Flags().Changed(name) {
				return usageError{fmt.Errorf("%s has no --%s; choose with perf report's --tid, --comms and --time",
					cmd.Name(), name)}
			}
		}
		return nil
	}
}
