package symbolize

import (
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
)

const unreadCode = "unread-code"

// unnamedJITProblem explains generated code that none of a program's feeds names.
func unnamedJITProblem(program *image.Program, m *model.Meta) model.Diagnostic {
	r, lists := program.Runtime, slices.DeleteFunc(slices.Clone(program.Feeds), (*image.Feed).IsEngine)
	for _, feed := range lists {
		if problem := feedProblem(feed); problem.Code != "" {
			return problem
		}
	}
	// An interpreter's facts say nothing of the machine code that its libraries generate.
	if isFacts := func(f *image.Feed) bool { return f.Request.Kind == locate.Facts }; r != nil && r.OffStack {
		if slices.ContainsFunc(lists, isFacts) {
			r, lists = nil, slices.DeleteFunc(lists, isFacts)
		}
	}
	problem := model.Diagnostic{
		Code: "no-jit-names", Message: "JIT code has no names, since its process left no jitdump or /tmp/perf-PID.map",
		Fix: "if its JIT can write one, turn that on, or put the file beside the recording; " +
			"if not, that is the JIT's limit",
	}
	switch {
	case len(lists) > 0 && lists[0].Request.Kind == locate.Facts:
		problem.Code, problem.Innermost = unreadCode, true
		problem.Message = "some sampled code was gone, or its process had ended, before it could be read"
		problem.Fix = "nothing, for a few samples; for many, record for longer, or with a free CPU"
		if r != nil && r.SetUp != nil {
			problem.Fix += ", or with --jit-logs"
		}
	case len(lists) > 0:
		problem.Code, problem.Path, problem.Innermost = "unlisted-code", lists[0].Request.Path, true
		problem.Message = "some sampled JIT code is not in it"
		problem.Fix = "nothing, for a few samples, since runtimes leave out some stubs; for many, turn the runtime's " +
			"output on from its start, let it exit normally, and keep the file of the recorded run"
	case r != nil:
		problem.Message, problem.Fix = r.Name+"'s "+problem.Message, r.Switch
	case len(program.Feeds) > 0 && program.Feeds[0].IsEngine():
		problem.Message, problem.Innermost = "some JIT code has no names", true
		problem.Fix = "nothing, for a few samples, since " + program.Feeds[0].Runtimes[0].Name +
			"'s code cannot be told as it starts or ends; for many, they are of another JIT: " + problem.Fix
	}
	if m.CouldCopyStacks() {
		for _, engine := range program.Engines {
			problem.Fix += "; if it is " + engine.Name + "'s, " + m.CopyAdvice() + ", " + engine.Switch
		}
	}
	return problem
}
