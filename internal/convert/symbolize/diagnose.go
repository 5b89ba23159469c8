package symbolize

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A diagnosis collects each distinct problem once.
type diagnosis struct {
	found []model.Diagnostic
	index map[model.Diagnostic]int32
}

func (d *diagnosis) add(problem model.Diagnostic) int32 {
	if problem.Code == "" {
		return model.None
	}
	i, seen := d.index[problem]
	if !seen {
		i = int32(len(d.found))
		d.index[problem] = i
		d.found = append(d.found, problem)
	}
	return i
}

// diagnose explains the sites without a sure name, and counts the samples that hold them.
func diagnose(p *model.Profile, view *image.View, namings []*naming) {
	d := &diagnosis{index: map[model.Diagnostic]int32{}}
	for _, feed := range view.Feeds() {
		d.add(feedProblem(feed))
		d.add(clockProblem(feed))
	}
	problemOf := make([]int32, len(namings))
	seen := map[*image.Binary]bool{nil: true}
	for row := range problemOf {
		site := view.Site(row)
		problemOf[row] = d.add(siteProblem(view.Images, &p.Meta, site, namings[row]))
		if !seen[site.Binary] {
			seen[site.Binary] = true
			for _, problem := range site.Binary.DebugProblems() {
				d.add(problem)
			}
		}
	}
	if len(d.found) > 0 {
		d.link(p, problemOf)
		d.fitAdvice(&p.Meta)
		d.count(p, func(site int32) int32 { return problemOf[site] })
		p.Diagnostics = append(p.Diagnostics, d.found...)
	}
}

// fitAdvice takes perf's flags out of the fixes for a recording that perf did not make.
func (d *diagnosis) fitAdvice(m *model.Meta) {
	if !m.ByRecord() {
		return
	}
	for i := range d.found {
		fix := strings.TrimPrefix(d.found[i].Fix, useMonotonicClock)
		d.found[i].Fix = strings.TrimSuffix(fix, runtimes.NeedsStackCopies)
	}
}

// useMonotonicClock starts a fix. jitscope record always uses that clock.
const useMonotonicClock = "record with perf record -k mono, and "

// link ties the problems to their sites, so that a selection can count them anew.
func (d *diagnosis) link(p *model.Profile, problemOf []int32) {
	for i := range d.found {
		d.found[i].Cause = int32(i + 1)
	}
	p.CauseOf = make([]int32, len(problemOf))
	for site, problem := range problemOf {
		p.CauseOf[site] = problem + 1
	}
}

// count puts the problems in order of the samples that they affect.
func (d *diagnosis) count(p *model.Profile, problemOf func(site int32) int32) {
	anywhere, innermost := p.CauseExtents(len(d.found), func(int) bool { return true }, problemOf)
	for i := range d.found {
		problem, extent := &d.found[i], anywhere[i]
		if problem.Innermost {
			extent = innermost[i]
		}
		problem.Samples, problem.Weight = extent.Samples, extent.Weight
		if problem.Innermost && problem.Samples == 0 {
			problem.Message += "; it only called other code"
		}
	}
	// Nearly every recording has a little code that died before it was read. The summary still counts it as unnamed.
	d.found = slices.DeleteFunc(d.found, func(problem model.Diagnostic) bool {
		const leastPart = 100
		return problem.Code == unreadCode && leastPart*anywhere[problem.Cause-1].Weight < p.FineWhole()
	})
	slices.SortStableFunc(d.found, func(a, b model.Diagnostic) int { return cmp.Compare(b.Weight, a.Weight) })
}

func siteProblem(images *image.Registry, m *model.Meta, site *image.Site, n *naming) (none model.Diagnostic) {
	switch {
	case site.Kind == model.JIT:
		return jitProblem(site, n)
	case n.symbol != nil:
	case site.Kind == model.Native:
		return binaryProblem(site.Binary, images.Runtimes)
	case site.Kind == model.Kernel:
		if _, err := images.Kernel.Symbols(); err != nil {
			return model.Diagnostic{
				Code: "kernel-names", Path: perfdata.KernelPath, Message: "kernel code has no names: " + reason(err),
				Fix: "convert on the recorded machine before it reboots, or put a copy of its /proc/kallsyms in " +
					"a --symbol-dir",
			}
		}
	case site.Anonymous:
		return unnamedJITProblem(site.Program, m)
	}
	return none
}

func reason(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "it was not found"
	}
	return err.Error()
}

func binaryProblem(b *image.Binary, known runtimes.List) (none model.Diagnostic) {
	_, err := b.Open()
	problem := model.Diagnostic{
		Code: "missing-binary", Path: b.Request.Path, Fix: "put the recorded file in a folder given with --symbol-dir",
	}
	switch {
	case err == nil:
		return none
	case errors.Is(err, image.ErrOtherBuild):
		problem.Code = "wrong-binary"
	case errors.Is(err, objfile.ErrNotELF):
		problem.Fix = "if it holds a runtime's precompiled code, have the runtime write a perf map"
		for _, r := range known {
			if r.Precompiled != "" {
				problem.Fix += " (" + r.Precompiled + ")"
			}
		}
	}
	problem.Message = "its code has no names: " + reason(err)
	return problem
}

func feedProblem(feed *image.Feed) model.Diagnostic {
	const copyIt = "copy the file that this run wrote beside the recording, or into a folder given with --symbol-dir"
	problem, isMap := model.Diagnostic{Path: feed.Request.Path}, feed.Request.Kind == locate.PerfMap
	switch {
	case feed.Request.Kind == locate.Facts && (feed.Err != nil || feed.Catalog.Damage != nil):
		cause := feed.Err
		if cause == nil {
			cause = feed.Catalog.Damage
		}
		problem.Code, problem.Message = "damaged-facts", fmt.Sprintf("some code has no names: %v", cause)
		problem.Fix = "copy the recording's .files folder again, whole"
	case errors.Is(feed.Err, io.ErrUnexpectedEOF):
		problem.Code, problem.Message = "damaged-dump", "it is empty, because the runtime never flushed it"
		problem.Fix = "let the program exit normally, or have it write a perf map too"
	case feed.Err != nil && isMap:
		problem.Code, problem.Message, problem.Fix = "untrusted-map", "it was not used: "+reason(feed.Err), copyIt
	case feed.Err != nil:
		problem.Code = "missing-dump"
		problem.Message = "its JIT code has no names: " + reason(feed.Err)
		problem.Fix = copyIt
	case feed.Catalog.Damage != nil && isMap:
		problem.Code, problem.Message = "damaged-map", fmt.Sprintf("%v; all good lines were used", feed.Catalog.Damage)
		problem.Fix = "jitscope check lists the bad lines"
	case feed.Catalog.Damage != nil:
		problem.Code = "damaged-dump"
		problem.Message = fmt.Sprintf("%v; all whole records were used",
			feed.Catalog.Damage)
		problem.Fix = "let the program exit normally, or have it write a perf map too; jitscope check gives details"
	}
	if problem.Code == "damaged-dump" && slices.ContainsFunc(feed.Program.Feeds, isReadMap) {
		problem.Fix = "the perf map names what the dump lacks; for source lines too, let the program exit normally"
	}
	return problem
}

func isReadMap(f *image.Feed) bool { return f.Request.Kind == locate.PerfMap && f.Err == nil }

func clockProblem(feed *image.Feed) (none model.Diagnostic) {
	if feed.Untimed == "" || feed.Err != nil {
		return none
	}
	return model.Diagnostic{
		Code: "unrelated-clock", Path: feed.Request.Path,
		Message: feed.Untimed +
			", so there is no JIT activity, and a sample near the reuse of an address shows its candidates",
		Fix: useMonotonicClock + "have the runtime stamp its records with CLOCK_MONOTONIC",
	}
}

func jitProblem(site *image.Site, n *naming) (none model.Diagnostic) {
	feed, open := site.Feed, n.open != nil && n.open.several
	problem := model.Diagnostic{
		Code: "ambiguous-map", Path: feed.Request.Path,
		Fix: "have the runtime write a jitdump, which has exact times",
	}
	switch {
	case feed.Superseded:
		problem.Message = "several programs had this pid in turn, so only the last one's code is named"
	case open && site.Era != nil:
		problem.Message = "it shows one moment, and the runtime freed code between then and these samples"
		problem.Fix = "record with jitscope record, which reads the runtime's memory"
	case open && feed.Untimed != "":
		return clockProblem(feed)
	case open:
		problem.Message = "it gives some addresses to several functions in turn, so their samples show the candidates"
	case feed.Catalog.Cut[site.Code]:
		problem.Code = "cut-map"
		problem.Message = "a line has no end, so its name may be cut short; it is marked with …"
		problem.Fix = "let the program exit normally; if the name is whole, end its line"
	default:
		return none
	}
	return problem
}
