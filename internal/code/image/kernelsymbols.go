package image

import (
	"errors"
	"sync"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/kallsyms"
)

var errUnplaced = errors.New("the recording does not say where the kernel was loaded")

// kernelSymbols reads each list once. The kernel takes longer over its list than a short conversion takes in all,
// so image prefers what an earlier run has kept. That lacks the modules, which come and go.
type kernelSymbols struct {
	image, whole func() (*kallsyms.Table, error)
}

func newKernelSymbols(files locate.Locator, r locate.Request) *kernelSymbols {
	once := func(read func(*locate.File) (*kallsyms.Table, error)) func() (*kallsyms.Table, error) {
		return sync.OnceValues(func() (*kallsyms.Table, error) { return findKernelSymbols(files, r, read) })
	}
	return &kernelSymbols{image: once(recallSymbols), whole: once(readSymbols)}
}

func readSymbols(f *locate.File) (*kallsyms.Table, error) { return kallsyms.Read(f.Reader()) }

func recallSymbols(f *locate.File) (*kallsyms.Table, error) {
	if f.Memo == nil {
		return readSymbols(f)
	}
	_, start := kallsyms.Start(f.Reader())
	if start == 0 {
		return readSymbols(f)
	}
	if table := kallsyms.DecodeImage(f.Memo.Open(), start); table != nil {
		return table, nil
	}
	table, err := readSymbols(f)
	if err == nil {
		f.Memo.Store(table.EncodeImage(start))
	}
	return table, err
}

func findKernelSymbols(
	files locate.Locator, r locate.Request, read func(*locate.File) (*kallsyms.Table, error),
) (table *kallsyms.Table, err error) {
	_, err = files.Find(r, func(f *locate.File) (err error) {
		if r.AnchorAddr == 0 && !f.Vouched {
			return errUnplaced
		}
		table, err = read(f)
		if err != nil {
			return err
		}
		switch anchor := table.Addr(r.Anchor); {
		case f.Vouched, anchor == r.AnchorAddr:
		case anchor == 0:
			return errors.New("the kernel hides its addresses from this user (kernel.kptr_restrict)")
		case f.SameBuild:
			table.Move(r.AnchorAddr - anchor)
		default:
			return errors.New("the recording is of another boot")
		}
		return nil
	})
	switch {
	case err == nil:
		return table, nil
	case r.AnchorAddr == 0:
		return nil, errUnplaced
	}
	return nil, err
}
