package v8

import "github.com/jitscope/jitscope/internal/runtimes"

// Parsing and making bytecode count as compiling. Allocation that needs no collection is the runtime's.
var nativeRoles = runtimes.Roles{
	Scope: "v8::internal::",
	Collector: []string{
		"Heap::Collect", "Heap::PerformGarbageCollection", "Heap::StartIncrementalMarking", "Scavenge",
		"MarkCompactCollector", "MinorMarkSweepCollector", "MinorMarkCompactCollector", "MinorGCJob",
		"ConcurrentMarking", "IncrementalMarking", "YoungGenerationMarking", "MarkingVisitorBase", "Sweeper",
		"ArrayBufferSweeper", "Evacuator", "PageEvacuationJob", "PointersUpdatingJob", "ParallelClearingJob",
	},
	Compiler: []string{
		"Compiler::", "compiler::", "maglev::", "baseline::", "OptimizingCompile", "OptimizedCompilationJob",
		"BackgroundCompileTask", "Runtime_Compile", "Deoptimizer::", "parsing::", "Parser::",
		"interpreter::BytecodeGenerator", "RegExpImpl::Compile", "wasm::WasmCompilationUnit",
	},
}
