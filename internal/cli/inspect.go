package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/cli/check"
	"github.com/jitscope/jitscope/internal/cli/inspect"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
)

const followInterval = 100 * time.Millisecond

func newInspect() *cobra.Command {
	var json, follow bool
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "List the records of a jitdump, perf map or perf.data",
		Long: `Lists a file's records in their order, each after its byte offset. It reports what
the file says, and corrects nothing. FILE may be - for standard input.`,
		Example: `  jitscope inspect jit-4242.dump
  jitscope inspect --follow --json /tmp/jit-4242.dump`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			printer := inspect.NewPrinter(cmd.OutOrStdout(), json)
			list := inspectFile
			if follow {
				list = followDump
			}
			damage, err := list(cmd, printer, args[0])
			if flushErr := printer.Flush(); err == nil {
				err = flushErr
			}
			if damage != nil {
				warnOfDamage(cmd, args[0], damage)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&json, "json", false, "print one JSON object for each record")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false,
		"keep listing what a runtime adds to a jitdump, until it closes it or Ctrl-C")
	return cmd
}

func warnOfDamage(cmd *cobra.Command, path string, damage error) {
	warn(cmd, model.Diagnostic{
		Code: "damaged-input", Path: path, Message: damage.Error(),
		Fix: "all that is readable was used; for a dump or map, jitscope check lists each fault with its fix",
	})
}

func inspectFile(cmd *cobra.Command, printer *inspect.Printer, path string) (damage, err error) {
	options := convert.Options{}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		f, done, err := openArgument(cmd, path)
		if err != nil {
			return nil, err
		}
		defer done()
		switch check.Sniff(f) {
		case check.Dump:
			damage, err = printer.Dump(f, nil)
			return damage, about(f.Path, err)
		case check.Map:
			damage, err = printer.Map(f.Reader())
			return damage, about(f.Path, err)
		case check.Other:
			return nil, about(f.Path, errors.New("it is not a jitdump, a perf map or a perf recording"))
		}
		if _, regular := f.ReaderAt.(*os.File); !regular {
			path, options.Stdin = "-", f.Reader()
		}
	}
	input, err := convert.Open(cmd.Context(), path, options)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	return printer.Recording(cmd.Context(), input.Recording)
}

func followDump(cmd *cobra.Command, printer *inspect.Printer, path string) (damage, err error) {
	if path == "-" {
		return nil, usageError{errors.New("--follow needs a file, not standard input")}
	}
	f, info, err := locate.OpenRegular(path, true)
	if err != nil {
		return nil, about(path, err)
	}
	defer f.Close()
	ctx, stop := interruptible(cmd)
	defer stop()
	size := info.Size()
	var lost error
	damage, err = printer.Dump(f, func() bool {
		now, err := f.Stat()
		lost = err
		if err == nil && now.Size() < size {
			lost = errors.New("it became shorter, so another program is writing it anew")
		} else if err == nil {
			size = now.Size()
		}
		return lost == nil && pause(ctx)
	})
	if ctx.Err() != nil {
		return damage, nil
	}
	return damage, about(path, errors.Join(err, lost))
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(followInterval):
		return true
	}
}

// openArgument opens a file that the user named. A pipe, or "-", is read to its end.
func openArgument(cmd *cobra.Command, path string) (_ *locate.File, done func(), _ error) {
	src, name := cmd.InOrStdin(), "standard input"
	if path == "-" && isTerminal(src) {
		return nil, nil, usageError{errors.New("standard input is a terminal; pipe a file into it, or name one")}
	}
	if path != "-" {
		if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
			f, info, err := locate.OpenRegular(path, true)
			if err != nil {
				return nil, nil, about(path, err)
			}
			return &locate.File{
				ReaderAt: f, Size: info.Size(), Path: path, ModTime: info.ModTime(), Private: locate.IsPrivate(info),
			}, func() { _ = f.Close() }, nil
		}
		pipe, err := os.Open(path)
		if err != nil {
			return nil, nil, about(path, err)
		}
		defer pipe.Close()
		src, name = pipe, path
	}
	content, err := io.ReadAll(src)
	return locate.InMemory(name, content), func() {}, about(name, err)
}

// about makes an error, if there is one, name its file once.
func about(path string, err error) error {
	if detail := new(*fs.PathError); errors.As(err, detail) && (*detail).Path == path {
		err = (*detail).Err
	}
	if err == nil || strings.HasPrefix(err.Error(), path+" ") {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}
