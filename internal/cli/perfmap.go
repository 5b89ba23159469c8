package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/cli/check"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes/all"
	"github.com/jitscope/jitscope/perfmap"
)

func newPerfmap() *cobra.Command {
	var path string
	var add bool
	cmd := &cobra.Command{
		Use:   "perfmap DUMP... [-o MAP [--append]]",
		Short: "Print jitdumps as a perf map",
		Long: `Prints a perf map with a line for each load and move in the dumps, in time order,
for tools that read only maps. A map has no times: where addresses were reused,
readers let the later line win.`,
		Example: "  jitscope perfmap jit-4242.dump -o /tmp/perf-4242.map",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			toFile := path != "" && path != "-"
			if add && !toFile {
				return usageError{errors.New("--append needs a map to add to; name it with -o")}
			}
			if toFile && slices.ContainsFunc(args, func(dump string) bool { return sameFile(dump, path) }) {
				return fmt.Errorf("cannot write %s: it is one of the dumps", path)
			}
			lines, mode, err := mapOfDumps(cmd, args)
			switch {
			case err != nil:
				return err
			case add:
				if err := appendToMap(path, lines, mode); err != nil {
					return fmt.Errorf("cannot add to %w", about(path, err))
				}
				return nil
			case !toFile:
				_, err := cmd.OutOrStdout().Write(lines)
				return err
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			return atomicfile.Write(ctx, path, mode, func(f *os.File) error {
				_, err := f.Write(lines)
				return err
			})
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the map to `FILE`")
	cmd.Flags().BoolVar(&add, "append", false, "add to the map that -o names, and keep its lines")
	return cmd
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// mapOfDumps also returns the mode for a new file, which is no more readable than the dumps.
func mapOfDumps(cmd *cobra.Command, paths []string) (_ []byte, mode fs.FileMode, _ error) {
	type timed struct {
		time uint64
		perfmap.Entry
	}
	var entries []timed
	mode = 0o666
	for _, path := range paths {
		f, done, err := openArgument(cmd, path)
		if err != nil {
			return nil, 0, err
		}
		if f.Private {
			mode = 0o600
		}
		dump, err := jitcode.ReadDump(f, all.Runtimes().Dialect)
		if err != nil {
			done()
			return nil, 0, about(f.Path, err)
		}
		if dump.Damage != nil {
			warnOfDamage(cmd, f.Path, dump.Damage)
		}
		for _, e := range dump.Events {
			if !e.Action.Places() {
				continue
			}
			code := &dump.Codes[e.Code]
			name := model.Printable(code.Name())
			if strings.TrimSpace(name) == "" {
				name = "[unnamed]" // without a line, older code's name would stand
			}
			entries = append(entries, timed{e.Time, perfmap.Entry{Addr: e.Addr, Size: code.Size, Name: name}})
		}
		done()
	}
	slices.SortStableFunc(entries, func(a, b timed) int { return cmp.Compare(a.time, b.time) })
	var lines bytes.Buffer
	var refused error
	w := perfmap.NewWriter(&lines)
	for _, e := range entries {
		if err := w.Write(e.Entry); refused == nil {
			refused = err
		}
	}
	if refused != nil {
		warnOfDamage(cmd, strings.Join(paths, ", "), refused)
	}
	err := w.Flush()
	return lines.Bytes(), mode, err
}

// appendToMap adds in place and in one write, because a runtime may have the map open too.
func appendToMap(path string, lines []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if size := info.Size(); size > 0 {
		if check.Sniff(&locate.File{ReaderAt: f, Size: size, Path: path}) != check.Map {
			return errors.New("it is not a perf map")
		}
		var last [1]byte
		if _, err := f.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
			lines = append([]byte{'\n'}, lines...)
		}
	}
	if _, err := f.Write(lines); err != nil {
		_ = f.Truncate(info.Size()) // the write's error is the one that matters
		return err
	}
	return f.Close()
}
