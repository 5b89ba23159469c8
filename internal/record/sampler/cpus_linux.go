package sampler

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type cpu struct {
	number   int
	coreType uint64 // the number of its PMU, on a hybrid Intel processor
}

// allowedCPUs returns those that this process may run on.
func allowedCPUs() (numbers []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // It stays empty on a machine with over 1,024.
	for n := 0; len(numbers) < set.Count(); n++ {
		if set.IsSet(n) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// findCPUs lists every CPU on which a thread could come to run, given the devices folder of sysfs.
// lxcfs makes up the list of those online, and one that is offline can come back.
func findCPUs(devices string, allowed []int) (cpus []cpu) {
	coreTypes := map[int]uint64{}
	for _, pmu := range []string{devices + "/cpu_core/", devices + "/cpu_atom/"} {
		if kind := readList(pmu + "type"); len(kind) == 1 {
			for _, n := range readList(pmu + "cpus") {
				coreTypes[n] = uint64(kind[0])
			}
		}
	}
	numbers := slices.Concat(allowed, readList(devices+"/system/cpu/online"), readList(devices+"/system/cpu/present"))
	slices.Sort(numbers)
	for _, n := range slices.Compact(numbers) {
		cpus = append(cpus, cpu{n, coreTypes[n]})
	}
	return cpus
}

// usableCPUs leaves out those that the kernel does not know.
func usableCPUs() []cpu {
	allowed := allowedCPUs()
	return slices.DeleteFunc(findCPUs("/sys/devices", allowed), func(c cpu) bool {
		if slices.Contains(allowed, c.number) || allowed == nil {
			return false
		}
		fd, err := open(dummy, 0, 0, c)
		return err != nil || unix.Close(fd) != nil
	})
}

// readList reads numbers in the form "0-3,8".
func readList(path string) (numbers []int) {
	text, _ := os.ReadFile(path) // a missing file lists nothing
	for span := range strings.SplitSeq(strings.TrimSpace(string(text)), ",") {
		from, to, _ := strings.Cut(span, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		for n := first; firstErr == nil && lastErr == nil && n <= last; n++ {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
