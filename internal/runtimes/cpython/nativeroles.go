package cpython

import "github.com/jitscope/jitscope/internal/runtimes"

// The collector is the one for cycles. Freeing by reference count is part of the code that drops the reference.
var nativeRoles = runtimes.Roles{
	Collector: []string{"gc_collect", "_PyGC_Collect", "_Py_RunGC", "deduce_unreachable", "move_unreachable"},
	Compiler:  []string{"_PyAST_Compile", "_PyParser_", "_PyPegen_", "_PyOptimizer_Optimize", "_PyJIT_Compile"},
}
