package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/pgzip"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/firefox"
	"github.com/jitscope/jitscope/internal/output/export/folded"
	"github.com/jitscope/jitscope/internal/output/export/html"
	"github.com/jitscope/jitscope/internal/output/export/jsonl"
	"github.com/jitscope/jitscope/internal/output/export/pprof"
	"github.com/jitscope/jitscope/internal/output/pack"
	"github.com/jitscope/jitscope/internal/output/report"
)

// Format is a kind of output.
type Format struct {
	Name       string
	extensions []string
	gzip       bool
	private    bool // readable by its owner alone
	quotes     bool // it holds source and machine code
	write      func(context.Context, io.Writer, *Result) error
	// Wrote, if not nil, reports whether jitscope wrote a file in this format.
	Wrote func(src io.ReaderAt, size int64) bool
}

var formats = []Format{
	{Name: "html", extensions: []string{".html"}, quotes: true, write: ofProfile(html.Write), Wrote: html.Wrote},
	{Name: "firefox", extensions: []string{".json"}, write: ofProfile(firefox.Write)},
	{Name: "pprof", extensions: []string{".pb.gz", ".pprof"}, gzip: true, write: ofProfile(pprof.Write)},
	{Name: "folded", extensions: []string{".folded"}, write: ofProfile(folded.Write)},
	{Name: "jsonl", extensions: []string{".jsonl"}, write: ofProfile(jsonl.Write)},
	{Name: "jitpack", extensions: []string{".jitpack"}, private: true, write: writePack, Wrote: pack.Wrote},
	{Name: "markdown", extensions: []string{".md"}, write: writeMarkdown},
}

func writeMarkdown(_ context.Context, dst io.Writer, r *Result) error {
	return report.SummaryMarkdown(dst, r.Profile, r.Options.Shape)
}

func ofProfile(write func(io.Writer, *model.Profile) error) func(context.Context, io.Writer, *Result) error {
	return func(_ context.Context, dst io.Writer, r *Result) error { return write(dst, r.Profile) }
}

// FormatNames lists the formats.
func FormatNames() (names []string) {
	for _, f := range formats {
		names = append(names, f.Name)
	}
	return names
}

// ErrUnknownFormat is in the error of FormatNamed.
var ErrUnknownFormat = errors.New("there is no format")

// FormatNamed returns the format with this name or extension.
func FormatNamed(name string) (Format, error) {
	for _, f := range formats {
		if f.Name == name {
			return f, nil
		}
	}
	if f, err := FormatOf("." + name); err == nil {
		return f, nil
	}
	return Format{}, fmt.Errorf("%w %q; choose one of %s", ErrUnknownFormat, name, strings.Join(FormatNames(), ", "))
}

// FormatOf returns the format that a file name asks for. A further ".gz" compresses it.
func FormatOf(path string) (Format, error) {
	var known []string
	lower := strings.ToLower(path)
	for _, f := range formats {
		for _, extension := range f.extensions {
			if strings.HasSuffix(lower, extension) {
				return f, nil
			}
			if strings.HasSuffix(lower, extension+".gz") {
				return f.Compressed(), nil
			}
		}
		known = append(known, f.extensions...)
	}
	return Format{}, fmt.Errorf("cannot tell the format of %q; end its name with one of %s, or give --format", path,
		strings.Join(known, " "))
}

// Compressed returns the format inside gzip.
func (f Format) Compressed() Format {
	f.gzip = true
	return f
}

// Write writes the profile to dst.
func (r *Result) Write(ctx context.Context, dst io.Writer, format Format) error {
	if !format.gzip {
		return format.write(ctx, cancellable{ctx, dst}, r)
	}
	z, err := pgzip.NewWriterLevel(dst, pgzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := z.SetConcurrency(256<<10, 2*min(runtime.GOMAXPROCS(0), 8)); err != nil {
		return err
	}
	if err := format.write(ctx, cancellable{ctx, z}, r); err != nil {
		_ = z.Close()
		return err
	}
	return z.Close()
}

// WriteFile writes the profile to path, whole or not at all.
func (r *Result) WriteFile(ctx context.Context, path string, format Format) error {
	if r.Input.Is(path) {
		return errors.New("cannot write " + path + ": it is the recording itself")
	}
	perm := r.Mode()
	if format.private || format.quotes && r.quotesPrivate() {
		perm = ownerOnly
	}
	return atomicfile.Write(ctx, path, perm, func(f *os.File) error { return r.Write(ctx, f, format) })
}

const ownerOnly = 0o600

// Mode returns the mode, before the umask, of an output that quotes no file.
func (r *Result) Mode() fs.FileMode {
	if r.isPrivate() {
		return ownerOnly
	}
	return 0o666
}

// quotesPrivate reports whether a listing can show source or machine code from a file that some users may not read.
func (r *Result) quotesPrivate() bool {
	isPrivate := func(path string) bool {
		file, err := r.Sources.Read(path)
		return err == nil && file.Private
	}
	return slices.ContainsFunc(r.Modules, func(m model.Module) bool { return m.Private }) ||
		slices.ContainsFunc(r.Sources.Paths(), isPrivate)
}

// A cancellable writer stops an exporter at its next write.
type cancellable struct {
	ctx context.Context
	dst io.Writer
}

func (c cancellable) Write(b []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.dst.Write(b)
}
