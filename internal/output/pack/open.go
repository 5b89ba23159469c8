package pack

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// A limit on what a pack may inflate to grows with its size, so that only a pack
// that is large itself can take much memory or disk.
type limit struct {
	free, ratio uint64
	of          string
}

// The limits that docs/sharing.md states.
var (
	inflation     = limit{1 << 30, 100, "all entries"}
	jsonInflation = limit{16 << 20, 50, "JSON"}
)

// jsonCost counts each object as 64 bytes more, since even an empty one becomes a row in memory.
func jsonCost(encoded []byte) uint64 { return uint64(len(encoded)) + objectCost(encoded) }

func objectCost(encoded []byte) uint64 { return 64 * uint64(bytes.Count(encoded, []byte("{"))) }

func (l limit) leastSize(inflated uint64) uint64 {
	return (inflated - min(inflated, l.free) + l.ratio - 1) / l.ratio
}

// charge adds an entry to what has been inflated from a pack of some size.
func (l limit) charge(used *uint64, name string, inflated, size uint64) error {
	if most := l.free + l.ratio*size; inflated > most-*used {
		return fmt.Errorf(
			"%w: with its entry %q, it inflates past the limit of %d MiB for %s (%d MiB plus %d times its size)",
			errRefused, name, most>>20, l.of, l.free>>20, l.ratio)
	}
	*used += inflated
	return nil
}

// ErrDamaged marks a pack that is not as it was written.
var ErrDamaged = errors.New("the pack is damaged")

var errRefused = errors.New("the pack is refused")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; copy it again, or write it anew from the recording", ErrDamaged,
		fmt.Sprintf(format, args...))
}

// Pack is an open archive. Every entry has been checked against its sum.
type Pack struct {
	name           string
	size, jsonSize uint64
	manifest       manifest
	files          map[string]*locate.File // by entry
	index          map[fileKey][]candidate
	scratch        *store
}

// Is reports whether a file starts like a pack, or like any other zip archive.
func Is(src io.ReaderAt) bool {
	var magic [4]byte
	_, err := src.ReadAt(magic[:], 0)
	return err == nil && (string(magic[:]) == "PK\x03\x04" || string(magic[:]) == "PK\x05\x06")
}

// Wrote reports whether a file is a pack, of any version, and not just a zip archive.
func Wrote(src io.ReaderAt, size int64) bool {
	archive, err := zip.NewReader(src, size)
	if err != nil {
		return false
	}
	f, err := archive.Open(manifestName)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 64)) // What is unreadable is no pack's.
	return bytes.Contains(head, []byte(strconv.Quote(formatName)))
}

// Open checks and unpacks an archive. src must stay readable until Close.
func Open(ctx context.Context, name string, src io.ReaderAt, size int64) (*Pack, error) {
	p, entries, err := openArchive(name, src, size, &store{})
	if err != nil {
		return nil, err
	}
	if err := p.load(ctx, src, entries); err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

// openArchive reads only the list of entries.
func openArchive(name string, src io.ReaderAt, size int64, scratch *store) (*Pack, map[string]*zip.File, error) {
	archive, err := zip.NewReader(src, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, nil, damaged("it is cut off, or its list of entries is unreadable (%v)", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	entries, err := checkEntries(archive, uint64(size))
	return &Pack{name: name, size: uint64(size), files: map[string]*locate.File{}, scratch: scratch}, entries, err
}

// inside reports whether an entry would stay within the folder that it is unpacked to, on any system.
func inside(name string) bool { return fs.ValidPath(name) && !strings.ContainsAny(name, "\\:\x00") }

func outside(name string) error {
	return fmt.Errorf("%w: its entry %q points outside the archive", errRefused, name)
}

func checkEntries(archive *zip.Reader, size uint64) (map[string]*zip.File, error) {
	entries := map[string]*zip.File{}
	var packed, inflated uint64
	for _, f := range archive.File {
		switch {
		case !inside(strings.TrimSuffix(f.Name, "/")) || f.Mode()&fs.ModeSymlink != 0:
			return nil, outside(f.Name)
		case entries[f.Name] != nil:
			return nil, damaged("it has two entries called %q", f.Name)
		case f.CompressedSize64 > size-packed:
			return nil, damaged("its entry %q overlaps others, or reaches outside the archive", f.Name)
		}
		if err := inflation.charge(&inflated, f.Name, f.UncompressedSize64, size); err != nil {
			return nil, err
		}
		entries[f.Name], packed = f, packed+f.CompressedSize64
	}
	return entries, nil
}

func (p *Pack) load(ctx context.Context, src io.ReaderAt, entries map[string]*zip.File) error {
	if err := p.readManifest(ctx, src, entries[manifestName]); err != nil {
		return err
	}
	var wanted []*zip.File
	for _, name := range p.manifest.entries() {
		if _, seen := p.files[name]; seen {
			continue
		}
		if !inside(name) {
			return outside(name)
		}
		if entries[name] == nil {
			return damaged("it lacks the entry %q", name)
		}
		p.files[name] = nil
		wanted = append(wanted, entries[name])
	}
	var mu sync.Mutex
	err := forEach(ctx, wanted, func(f *zip.File) error {
		file, err := p.unpack(ctx, src, f)
		mu.Lock()
		defer mu.Unlock()
		p.files[f.Name] = file
		return err
	})
	if err != nil {
		return err
	}
	return p.buildIndex()
}

// unpack checks an entry's size and sum. One that is not compressed is then read in place.
func (p *Pack) unpack(ctx context.Context, src io.ReaderAt, f *zip.File) (*locate.File, error) {
	inflated := &spool{store: p.scratch}
	file := &locate.File{ReaderAt: inflated, Size: int64(f.UncompressedSize64), Path: p.name + ":" + f.Name}
	m := &meter{ctx: ctx, dst: inflated}
	offset, err := f.DataOffset()
	if f.Method == zip.Store {
		file.ReaderAt, m.dst = io.NewSectionReader(src, offset, file.Size), io.Discard
	}
	var r io.ReadCloser
	if err == nil {
		r, err = f.Open()
	}
	if err == nil {
		defer r.Close()
		_, err = io.Copy(m, r)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errNoRoom):
		return nil, err
	case errors.Is(err, zip.ErrFormat) && r != nil:
		return nil, damaged("its entry %q inflates past its stated size of %d bytes", f.Name, f.UncompressedSize64)
	case errors.Is(err, zip.ErrChecksum) || err == nil && m.sum != f.CRC32:
		return nil, damaged("its entry %q does not match its checksum", f.Name)
	case err != nil:
		return nil, damaged("its entry %q is unreadable (%v)", f.Name, err)
	}
	return file, nil
}

func (p *Pack) readManifest(ctx context.Context, src io.ReaderAt, f *zip.File) error {
	if f == nil {
		return errors.New("it is a zip archive without a " + manifestName + ", so it is no pack, or a damaged one")
	}
	if err := jsonInflation.charge(&p.jsonSize, f.Name, f.UncompressedSize64, p.size); err != nil {
		return err
	}
	file, err := p.unpack(ctx, src, f)
	if err != nil {
		return err
	}
	encoded, err := p.readJSON(f.Name, file)
	if err != nil {
		return err
	}
	// A later version may give any other field another shape.
	var head struct {
		Format  string
		Version float64
	}
	err = json.Unmarshal(encoded, &head)
	switch {
	case err != nil:
	case head.Version > formatVersion && (head.Format == formatName || head.Format == ""):
		return fmt.Errorf("it is a pack of format version %v, and this jitscope reads up to version %d; "+
			"upgrade to a newer jitscope", head.Version, formatVersion)
	case head.Format != formatName:
		return errors.New("it is a zip archive whose " + manifestName + " is not that of a pack")
	case head.Version < 1:
		err = errors.New("it gives no format version")
	default:
		err = json.Unmarshal(encoded, &p.manifest)
	}
	if err != nil {
		return damaged("its %s is not valid (%v)", manifestName, err)
	}
	if p.manifest.Recording.Entry == "" {
		return damaged("its %s names no recording", manifestName)
	}
	return nil
}

// readJSON reads an entry whose size has been charged, and charges its objects.
func (p *Pack) readJSON(entry string, f *locate.File) ([]byte, error) {
	encoded := make([]byte, f.Size)
	if _, err := io.ReadFull(f.Reader(), encoded); err != nil {
		return nil, err
	}
	return encoded, jsonInflation.charge(&p.jsonSize, entry, objectCost(encoded), p.size)
}

// decode reads one of the JSON entries that the manifest refers to.
func (p *Pack) decode(entry string, into any) error {
	f := p.files[entry]
	if f == nil {
		return damaged("it lacks the entry %q", entry)
	}
	if err := jsonInflation.charge(&p.jsonSize, entry, uint64(f.Size), p.size); err != nil {
		return err
	}
	encoded, err := p.readJSON(entry, f)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, into); err != nil {
		return damaged("its entry %q is not valid (%v)", entry, err)
	}
	return nil
}

// entries lists every entry that the manifest refers to.
func (m *manifest) entries() (names []string) {
	add := func(name string) {
		if name != "" {
			names = append(names, name)
		}
	}
	add(m.Recording.Entry)
	add(m.Recording.Sites)
	for _, f := range m.Feeds {
		add(f.Entry)
		add(f.Summary)
	}
	if m.Kernel != nil {
		add(m.Kernel.Entry)
	}
	for _, module := range m.Modules {
		add(module.Entry)
		add(module.Debug)
		add(module.Lines)
	}
	for _, p := range m.Processes {
		for _, use := range slices.Concat(p.Dumps, p.Maps) {
			add(use.Entry)
		}
	}
	for _, s := range m.SourceMaps {
		add(s.Entry)
	}
	for _, s := range m.Sources {
		add(s.Entry)
	}
	return names
}

// Recording opens the pack's recording, which reports the damage that its original had.
func (p *Pack) Recording() (*perfdata.File, error) {
	entry := p.manifest.Recording.Entry
	stored := p.files[entry]
	f, err := perfdata.Open(perfdata.Part{Name: p.name, Data: stored, Size: stored.Size, Given: int64(p.size)})
	if err != nil {
		return nil, damaged("its entry %q is unreadable (%v)", entry, err)
	}
	for _, reason := range p.manifest.Recording.Damage {
		f.Damage = append(f.Damage, perfdata.Damage{Part: p.name, Reason: reason})
	}
	return f, nil
}

// Close implements locate.Locator.
func (p *Pack) Close() error { return p.scratch.Close() }
