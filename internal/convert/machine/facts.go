package machine

import (
	"errors"
	"io/fs"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// openCode opens the runtime's own source of names, if the process has one.
func (p *Process) openCode() {
	source := p.Runtime
	if source == nil && p.generates {
		source = p.machine.images.Runtimes.Finder()
	}
	if source == nil || source.OpenCode == nil || p.facts != nil {
		return
	}
	feed := &image.Feed{Program: p.Program}
	feed.Request, feed.Catalog, feed.Err = source.OpenCode(p.machine.images.Files, p.PID)
	if errors.Is(feed.Err, fs.ErrNotExist) {
		return
	}
	p.addFeed(feed)
	if feed.Err == nil {
		p.book, p.facts = feed.Catalog.Book(), feed
	}
}

// noteGenerated is told of executable memory that no file backs. Any program may list the code there.
func (p *Process) noteGenerated() {
	isFirst := !p.generates
	p.generates = true
	if isFirst && p.Runtime == nil {
		p.openCode()
	}
}

// Generates reports whether the process has had memory for generated code.
func (p *Process) Generates() bool { return p.generates }

// Stepper returns nil unless a reader has described the process's frames.
func (p *Process) Stepper() runtimes.Stepper {
	if p.Runtime == nil || p.book == nil || len(p.book.Codes) == 0 {
		return nil
	}
	return p.Runtime.Step
}

// ObjectSite is Site, since all that a reader has found is in the facts by now.
func (p *Process) ObjectSite(addr uint64) int32 { return p.Site(addr) }

// Sample notes that the thread is sampled at a time, and gives it the whole name that a reader found for then.
func (t *Thread) Sample(time uint64) {
	if book := t.Process.book; book != nil {
		if name := book.ThreadName(t.TID, t.Renamed, time); name != "" {
			t.rename(name, time)
		}
	}
	t.sampled = true
}

// Facts returns the feed of what a reader found in this very process, or nil.
func (p *Process) Facts() *image.Feed { return p.facts }
