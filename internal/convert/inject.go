package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/convert/symbolize"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/output/inject"
	"github.com/jitscope/jitscope/internal/output/pack"
)

// An injection is one run of Inject.
type injection struct {
	Result
	done *inject.Result
}

// Inject rewrites the recording at path for perf, and writes the ELF files that
// it then needs beside output. An output of "-" is stdout. That and anything
// else but a file gets the pipe layout, and ELF files in the working folder.
func Inject(ctx context.Context, path, output string, stdout io.Writer, options Options) (*inject.Result, error) {
	input, err := Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	if _, isFolder := input.pack.(*pack.Folder); isFolder {
		return nil, fmt.Errorf("%s: it is a folder of packs; join them first, with convert -o NAME.jitpack", path)
	}
	images := image.NewRegistry(withoutKernel{input.Files}, options.runtimes())
	images.AsAnnounced = true
	j := &injection{Result: Result{Input: input, Images: images, Options: options}}
	switch info, statErr := os.Stat(output); {
	case output == "-":
		err = j.stream(ctx, stdout)
	case input.Is(output):
		err = fmt.Errorf("cannot write %s: it is the recording itself", output)
	default:
		var failure error // of something other than the output
		err = atomicfile.Write(ctx, output, 0o600, func(f *os.File) error {
			if statErr == nil && !info.Mode().IsRegular() {
				return j.stream(ctx, f)
			}
			failure = j.rewrite(ctx, f, output)
			if detail := new(*fs.PathError); errors.As(failure, detail) && (*detail).Path == f.Name() {
				failure = nil
				return *detail
			}
			return failure
		})
		if failure != nil {
			err = failure
		}
	}
	return j.done, err
}

// stream holds the records back until the ELF files are there for their reader.
func (j *injection) stream(ctx context.Context, dst io.Writer) error {
	f, err := os.CreateTemp("", "jitscope-output-*")
	if err != nil {
		return err
	}
	if err := os.Remove(f.Name()); err != nil {
		defer os.Remove(f.Name())
	}
	defer f.Close()
	if err := j.rewrite(ctx, f, "-"); err != nil {
		return err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	written, err := perfdata.Open(perfdata.Part{Data: f, Size: size})
	if err != nil {
		return err
	}
	return written.WritePipe(ctx, dst)
}

func (j *injection) rewrite(ctx context.Context, dst *os.File, output string) (err error) {
	o := &j.Options
	options := inject.Options{NoLines: o.NoLines, Play: func(observer replay.Observer) (*window.Result, error) {
		return j.play(ctx, observer, func() {})
	}}
	options.Beside, err = filepath.Abs(output)
	if err != nil {
		return err
	}
	if o.Watch != nil {
		o.Watch(j.Input.Recording.Progress)
	}
	j.done, err = inject.Run(ctx, j.Input.Recording, j.Images, dst, options)
	if err == nil {
		j.Profile = j.done.Profile
		err = j.explainEmpty()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", j.Input.Name, err)
	}
	symbolize.DiagnoseJIT(j.Profile, j.done.View, j.done.Unwound)
	for _, object := range j.done.Objects {
		if err := atomicfile.Write(ctx, object.Path, 0o600, object.Write); err != nil {
			return err
		}
	}
	return nil
}

// withoutKernel saves the reading of the kernel's names, which perf does itself.
type withoutKernel struct{ locate.Locator }

// Find implements locate.Locator.
func (l withoutKernel) Find(r locate.Request, accept func(*locate.File) error) (*locate.File, error) {
	if r.Kind == locate.KernelSymbols {
		return nil, fs.ErrNotExist
	}
	return l.Locator.Find(r, accept)
}
