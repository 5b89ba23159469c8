package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/klauspost/pgzip"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/firefox"
	"github.com/jitscope/jitscope/internal/output/export/folded"
	"github.com/jitscope/jitscope/internal/output/export/html"
	"github.com/jitscope/jitscope/internal/output/export/jsonl"
	"github.com/jitscope/jitscope/internal/output/export/pprof"
)

// Format is a kind of output.
type Format struct {
	Name       string
	extensions []string
	gzip       bool
	private    bool // readable by its owner alone
	write      func(context.Context, io.Writer, *Result) error
}

var formats = []Format{
	{Name: "html", extensions: []string{".html"}, write: ofProfile(html.Write)},
	{Name: "firefox", extensions: []string{".json"}, write: ofProfile(firefox.Write)},
	{Name: "pprof", extensions: []string{".pb.gz", ".pprof"}, gzip: true, write: ofProfile(pprof.Write)},
	{Name: "folded", extensions: []string{".folded"}, write: ofProfile(folded.Write)},
	{Name: "jsonl", extensions: []string{".jsonl"}, write: ofProfile(jsonl.Write)},
	{Name: "jitpack", extensions: []string{".jitpack"}, private: true, write: writePack},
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
	return Format{}, fmt.Errorf("there is no format %q; choose one of %s", name, strings.Join(FormatNames(), ", "))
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
	return Format{}, fmt.Errorf("cannot tell the format of %q; end its name with one of %s, or give --format", path, strings.Join(known, " "))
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
	perm := fs.FileMode(0o666)
	if format.private {
		perm = 0o600
	}
	return atomicfile.Write(ctx, path, perm, func(f *os.File) error { return r.Write(ctx, f, format) })
}

// Is reports whether path is one of the recording's own files.
func (in *Input) Is(path string) bool {
	other, err := os.Stat(path)
	for _, f := range in.open {
		if own, ownErr := f.Stat(); err == nil && ownErr == nil && os.SameFile(own, other) {
			return true
		}
	}
	return false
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
