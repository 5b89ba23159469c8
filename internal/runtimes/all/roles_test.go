package all_test

import (
	"testing"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes/all"
)

func TestNativeRoles(t *testing.T) {
	for _, c := range [][3]string{
		{"node", "v8::internal::Heap::CollectGarbage", model.Collector},
		{"libnode.so.115", "v8::internal::compiler::PipelineImpl::OptimizeGraph", model.Compiler},
		{"node", "v8::internal::JsonParser<unsigned char>::ParseJson", ""},
		{"node", "Scavenger", ""},
		{"libjvm.so", "VM_GenCollectForAllocation::doit", model.Collector},
		{"libjvm.so", "CompilationPolicy::event", ""},
		{"python3.13", "gc_collect_main", model.Collector},
		{"libpython3.12.so.1.0", "_PyAST_Compile", model.Compiler},
		{"app", "gc_collect_main", ""},
	} {
		if got := all.Runtimes().NativeRole(c[0], c[1]); got != c[2] {
			t.Errorf("%s in %s has the role %q, want %q", c[1], c[0], got, c[2])
		}
	}
}
