package unwind_test

import (
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func copies(s *harness.Session, command ...string) []harness.Sample {
	return s.Convert(s.Perf(append([]string{
		"-F", "499", "--call-graph", "dwarf,32768", "--",
	}, command...)...), "--no-lines")
}

func TestCPython(t *testing.T) {
	for name, c := range map[string]struct{ python, mode string }{
		"3.12 with a map":  {"py312", "perf"},
		"3.13 with a dump": {"py313", "perf_jit"},
		"3.14 with a map":  {"py314", "perf"},
	} {
		t.Run(name, func(t *testing.T) {
			samples := copies(harness.NewSession(t), harness.Need(t, c.python+"/bin/python"), "-X", c.mode,
				harness.Workload("primes.py"), "400")
			requireWhole(t, samples, "py::is_prime", "py::count_primes", "py::main", "py::<module>", "_start")
		})
	}
}

// The frame pointer alone would skip the function whose bytecode is being interpreted.
func TestNodeInterpreter(t *testing.T) {
	samples := copies(harness.NewSession(t), harness.Need(t, "node26/bin/node"), "--perf-prof",
		"--interpreted-frames-native-stack",
		"--no-sparkplug", "--no-maglev", "--no-opt", harness.Workload("primes.js"), "400")
	requireWhole(t, samples, "isPrime", "countPrimes", "main", "_start")
	if inLeaf, inCaller := harness.CountHolding(samples, "isPrime"), harness.CountHolding(samples,
		"countPrimes"); inLeaf < inCaller*8/10 {
		t.Errorf("only %d of the %d samples under countPrimes are in isPrime", inLeaf, inCaller)
	}
}

func TestOptimisedDotnet(t *testing.T) {
	s := harness.NewSession(t)
	command := s.BuildDotnet("Primes.cs")
	s.Env = append(s.Env, "DOTNET_PerfMapEnabled=1", "DOTNET_PerfMapStubGranularity=2")
	requireWhole(t, copies(s, append(command, "700")...), "::IsPrime", "::CountPrimes", "::Main",
		"coreclr_execute_assembly", "__libc_start_main")
}
