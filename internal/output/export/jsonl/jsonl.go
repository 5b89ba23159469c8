// Package jsonl writes one JSON object for each sample, with every frame.
package jsonl

import (
	"io"
	"strconv"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/jsontext"
)

const flushAt = 256 << 10

// Write writes the samples of all events, in time order.
func Write(dst io.Writer, p *model.Profile) error {
	sites := make([][]byte, len(p.Sites)) // each is encoded once
	b := make([]byte, 0, 2*flushAt)
	for i := range p.Samples.Len() {
		b = append(appendHead(b, p, i), `"frames":[`...)
		for node := p.Samples.Stack[i]; node != model.None; node = p.Stacks.Parent[node] {
			site := p.Stacks.Item[node]
			if sites[site] == nil && site != model.TruncatedSite {
				sites[site] = encodeSite(p, &p.Sites[site])
			}
			b = append(b, sites[site]...)
		}
		if b[len(b)-1] == ',' {
			b = b[:len(b)-1]
		}
		b = append(b, "]}\n"...)
		if len(b) >= flushAt {
			if _, err := dst.Write(b); err != nil {
				return err
			}
			b = b[:0]
		}
	}
	_, err := dst.Write(b)
	return err
}

func appendHead(b []byte, p *model.Profile, i int) []byte {
	s := &p.Samples
	thread := &p.Threads[s.Thread[i]]
	b = appendNumber(append(b, '{'), `"time":`, s.Time[i])
	if pid := p.Processes[thread.Process].PID; pid >= 0 {
		b = append(strconv.AppendInt(append(b, `"pid":`...), int64(pid), 10), ',')
	}
	if thread.TID >= 0 {
		b = append(strconv.AppendInt(append(b, `"tid":`...), int64(thread.TID), 10), ',')
	}
	b = appendText(b, `"comm":`, thread.NameAt(s.Time[i]))
	b = appendText(b, `"event":`, p.Events[s.Event[i]].Name)
	b = appendNumber(b, `"period":`, s.Period[i])
	if s.Cut[i] != model.NotCut {
		b = append(b, `"truncated":true,`...)
	}
	return b
}

// encodeSite returns a site's frames, innermost first, each followed by a comma.
func encodeSite(p *model.Profile, site *model.Site) (b []byte) {
	for i := site.Frame + site.FrameCount - 1; i >= site.Frame; i-- {
		f := &p.Frames[i]
		b = appendText(append(b, '{'), `"kind":`, p.Functions[f.Function].Kind.String())
		b = appendText(b, `"symbol":`, f.Symbol)
		b = appendText(b, `"function":`, p.Functions[f.Function].Name)
		if site.Symbol != model.None {
			b = appendText(b, `"tier":`, p.Symbols[site.Symbol].Tier.Name)
		}
		if site.Module != model.None {
			b = appendText(b, `"module":`, p.Modules[site.Module].Name)
			// Without a symbol, JIT code has no start, and the kernel's may not be known.
			if site.Symbol != model.None || site.Kind == model.Native || site.Kind == model.Kernel && site.Offset != 0 {
				b = append(strconv.AppendUint(append(b, `"offset":"0x`...), site.Offset, 16), `",`...)
			}
		}
		b = appendText(b, `"file":`, f.File)
		b = appendNumber(b, `"line":`, uint64(max(f.Line, 0)))
		if f.Depth > 0 {
			b = append(b, `"inlined":true,`...)
		}
		b = append(b[:len(b)-1], "},"...)
	}
	return b
}

func appendText(b []byte, key, value string) []byte {
	if value == "" {
		return b
	}
	return append(jsontext.AppendString(append(b, key...), value), ',')
}

func appendNumber(b []byte, key string, value uint64) []byte {
	if value == 0 {
		return b
	}
	return append(strconv.AppendUint(append(b, key...), value, 10), ',')
}
