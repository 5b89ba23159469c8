package symbolize

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// A diagnosis collects each distinct problem once.
type diagnosis struct {
	found  []model.Diagnostic
	index  map[model.Diagnostic]int32
	reused map[*jitcode.Map]map[*jitcode.Code]bool
}

func (d *diagnosis) add(problem model.Diagnostic) int32 {
	if problem.Code == "" {
		return model.None
	}
	i, seen := d.index[problem]
	if !seen {
		i = int32(len(d.found))
		d.index[problem], d.found = i, append(d.found, problem)
	}
	return i
}

// diagnose explains the sites without a sure name, and counts the samples that hold them.
func (s *Symbolizer) diagnose(p *model.Profile) {
	d := &diagnosis{index: map[model.Diagnostic]int32{}, reused: map[*jitcode.Map]map[*jitcode.Code]bool{}}
	for _, log := range s.images.Logs {
		if log.Program.Sampled {
			d.add(logProblem(log))
			d.add(clockProblem(log))
		}
	}
	for _, binary := range s.images.Binaries {
		for _, problem := range binary.DebugProblems() {
			d.add(problem)
		}
	}
	problemOf := make([]int32, len(s.images.Sites))
	for i := range problemOf {
		problemOf[i] = d.add(s.siteProblem(d, &s.images.Sites[i], s.namings[i].symbol != nil))
	}
	if len(d.found) == 0 {
		return
	}
	self := make([]int64, p.Stacks.Len())
	for _, stack := range p.Samples.Stack {
		if stack != model.None {
			self[stack]++
		}
	}
	for i, samples := range p.Stacks.Totals(self, len(d.found), func(site int32) int32 { return problemOf[site] }) {
		d.found[i].Samples = int(samples)
	}
	slices.SortStableFunc(d.found, func(a, b model.Diagnostic) int { return cmp.Compare(b.Samples, a.Samples) })
	p.Diagnostics = append(p.Diagnostics, d.found...)
}

func (s *Symbolizer) siteProblem(d *diagnosis, site *image.Site, named bool) (none model.Diagnostic) {
	switch {
	case site.Kind == model.JIT:
		return d.jitProblem(site)
	case named:
	case site.Kind == model.Native:
		return binaryProblem(site.Binary)
	case site.Kind == model.Kernel:
		if _, err := s.images.Kernel.Symbols(); err != nil {
			return model.Diagnostic{
				Code: "kernel-names", Path: perfdata.KernelPath, Message: "kernel code has no names: " + reason(err),
				Fix: "convert on the recorded machine before it reboots, or put a copy of its /proc/kallsyms in a --symbol-dir",
			}
		}
	case site.Anonymous:
		return unnamedJITProblem(site.Program)
	}
	return none
}

func reason(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "it was not found"
	}
	return err.Error()
}

func binaryProblem(b *image.Binary) (none model.Diagnostic) {
	_, err := b.Open()
	problem := model.Diagnostic{Code: "missing-binary", Path: b.Request.Path, Fix: "put the recorded file in a folder given with --symbol-dir"}
	switch {
	case err == nil:
		return none
	case errors.Is(err, image.ErrOtherBuild):
		problem.Code = "wrong-binary"
	case errors.Is(err, objfile.ErrNotELF):
		problem.Fix = "if it holds a runtime's precompiled code, have the runtime write a perf map (.NET: DOTNET_PerfMapEnabled=1 DOTNET_ReadyToRun=0)"
	}
	problem.Message = "its code has no names: " + reason(err)
	return problem
}

func logProblem(log *image.Log) model.Diagnostic {
	const copyIt = "copy the file that this run wrote beside the recording, or into a folder given with --symbol-dir"
	problem, isMap := model.Diagnostic{Path: log.Request.Path}, log.Request.Kind == locate.PerfMap
	switch {
	case errors.Is(log.Err, io.ErrUnexpectedEOF):
		problem.Code, problem.Message = "damaged-dump", "it is empty, because the runtime never flushed it"
		problem.Fix = "let the program exit normally, or have it write a perf map too"
	case log.Err != nil && isMap:
		problem.Code, problem.Message, problem.Fix = "untrusted-map", "it was not used: "+reason(log.Err), copyIt
	case log.Err != nil:
		problem.Code, problem.Message, problem.Fix = "missing-dump", "its JIT code has no names: "+reason(log.Err), copyIt
	case log.Source.Damage != nil && isMap:
		problem.Code, problem.Message = "damaged-map", fmt.Sprintf("%v; all good lines were used", log.Source.Damage)
		problem.Fix = "jitscope check lists the bad lines"
	case log.Source.Damage != nil:
		problem.Code, problem.Message = "damaged-dump", fmt.Sprintf("%v; all whole records were used", log.Source.Damage)
		problem.Fix = "let the program exit normally, or have it write a perf map too; jitscope check gives details"
	}
	if problem.Code == "damaged-dump" && slices.ContainsFunc(log.Program.Logs, func(l *image.Log) bool { return l.Map != nil }) {
		problem.Fix = "the perf map names what the dump lacks; for source lines too, let the program exit normally"
	}
	return problem
}

func clockProblem(log *image.Log) (none model.Diagnostic) {
	if log.Untimed == "" || log.Err != nil {
		return none
	}
	return model.Diagnostic{
		Code: "unrelated-clock", Path: log.Request.Path,
		Message: log.Untimed + ", so code was matched by address alone; where an address was reused, the last name stands",
		Fix:     "record with perf record -k mono, and have the runtime stamp its records with CLOCK_MONOTONIC",
	}
}

func (d *diagnosis) jitProblem(site *image.Site) (none model.Diagnostic) {
	log := site.Log
	if log.Map == nil {
		return clockProblem(log)
	}
	problem := model.Diagnostic{Code: "ambiguous-map", Path: log.Request.Path, Fix: "have the runtime write a jitdump, which has times"}
	if log.Superseded {
		problem.Message = "several programs had this pid in turn, so only the last one's code is named"
		return problem
	}
	if d.reused[log.Map] == nil {
		d.reused[log.Map] = log.Map.Reused()
	}
	if !d.reused[log.Map][site.Code] {
		return none
	}
	problem.Message = "it gives some addresses to several functions in turn; the last name stands, and may be wrong"
	return problem
}

func unnamedJITProblem(program *image.Program) model.Diagnostic {
	for _, log := range program.Logs {
		if problem := logProblem(log); problem.Code != "" {
			return problem
		}
	}
	if len(program.Logs) > 0 {
		return model.Diagnostic{
			Code: "unlisted-code", Path: program.Logs[0].Request.Path, Message: "some sampled JIT code is not in it",
			Fix: "turn the runtime's output on from its start, let it exit normally, and keep the file of the recorded run",
		}
	}
	problem := model.Diagnostic{
		Code: "no-jit-names", Message: "JIT code has no names, since its process left no jitdump or /tmp/perf-PID.map",
		Fix: "turn on the runtime's perf support, or put its map beside the recording",
	}
	if r := program.Runtime; r != nil {
		problem.Message = r.Name + "'s " + problem.Message
		problem.Fix = r.Switch
	}
	return problem
}
