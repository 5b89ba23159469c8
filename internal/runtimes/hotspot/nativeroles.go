package hotspot

import "github.com/jitscope/jitscope/internal/runtimes"

// Most of this work has threads of its own. These tell it on the VM's thread and the program's.
var nativeRoles = runtimes.Roles{
	Collector: []string{
		"VM_GenCollect", "VM_SerialCollect", "VM_SerialGC", "VM_ParallelCollect", "VM_ParallelGC", "VM_G1",
		"VM_CollectForMetadata", "GenCollectedHeap::do_collection", "DefNewGeneration::collect", "GenMarkSweep::",
		"SerialFullGC::", "PSScavenge::", "PSParallelCompact::", "G1YoungCollector::", "G1FullCollector::",
		"G1ConcurrentRefine",
	},
	Compiler: []string{"CompileBroker::", "C2Compiler::", "Compile::", "Compilation::", "Deoptimization::"},
}
