package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// A program returns its command, and that of its language's own profiler.
type program func(*testing.B, *harness.Session) (alone, peer string)

func writeFile(b *testing.B, path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		b.Fatal(err)
	}
}

func checkTypes(b *testing.B, s *harness.Session) (alone, peer string) {
	writeFile(b, s.Path("main.ts"), "document.title = 'a';\n")
	job := harness.Need(b, "typescript/node_modules/typescript/bin/tsc") + " --noEmit --lib esnext,dom main.ts"
	node := harness.Need(b, "node20/bin/node")
	return node + " " + job, node + " --cpu-prof " + job
}

func compileJava(b *testing.B, s *harness.Session) (alone, peer string) {
	const classes, method = 200, `  Map<Boolean, Set<Integer>> split%d(List<Order%d> all) {
    return all.stream().flatMap(o -> Stream.of(o.hashCode(), %[1]d)).sorted(Comparator.reverseOrder())
      .collect(Collectors.partitioningBy(n -> n > 0, Collectors.toCollection(TreeSet::new)));
  }
`
	for i := range classes {
		var source strings.Builder
		fmt.Fprintf(&source, "import java.util.*;\nimport java.util.stream.*;\nclass Order%d {\n", i)
		for n := range 10 {
			fmt.Fprintf(&source, method, n, (i+n)%classes)
		}
		writeFile(b, s.Path(fmt.Sprintf("Order%d.java", i)), source.String()+"}\n")
	}
	java, job := harness.Need(b, "java"), " -m jdk.compiler/com.sun.tools.javac.Main -d classes *.java"
	return java + job, java + " -XX:StartFlightRecording:filename=peer.jfr,settings=profile" + job
}

func checkIndentation(b *testing.B, _ *harness.Session) (alone, peer string) {
	python := harness.Need(b, "py313/bin/python")
	library := filepath.Join(filepath.Dir(python), "../lib/python3.13")
	alone = fmt.Sprintf("%s -m tabnanny %[2]s/*.py %[2]s/[a-r]*/", python, library)
	// py-spy can fail as its command ends, after it has written its file.
	const record = " record -r 999 --nonblocking -f raw -o peer.txt -- %s; test -s peer.txt"
	return alone, harness.Need(b, "py-spy/bin/py-spy") + fmt.Sprintf(record, alone)
}

// BenchmarkCost measures a profile from the command to the report, over the program alone.
func BenchmarkCost(b *testing.B) {
	heading("Program", "Alone", "jitscope", "Its own profiler")
	for _, p := range []struct {
		name, peer string
		commands   program
	}{
		{"tsc", "`--cpu-prof`", checkTypes}, {"javac", "Flight Recorder", compileJava},
		{"tabnanny", "py-spy", checkIndentation},
	} {
		b.Run(p.name, func(b *testing.B) {
			s := harness.NewSession(b)
			alone, peer := p.commands(b, s)
			costs := inTurns(b, s, alone, harness.Jitscope+" record -- "+alone, peer)
			over := func(c cost) string { return fmt.Sprintf("%.2f, %.2f", c.cpu/costs[0].cpu, c.wall/costs[0].wall) }
			b.ReportMetric(costs[1].cpu/costs[0].cpu, "x-CPU")
			row(p.name, fmt.Sprintf("%.1f s, %.1f s", costs[0].cpu, costs[0].wall), over(costs[1]),
				p.peer+" "+over(costs[2]))
		})
	}
}

// inTurns returns each command's median CPU and wall time. They take turns, since the machine's speed drifts.
func inTurns(b *testing.B, s *harness.Session, commands ...string) (medians []cost) {
	const rounds = 7
	cpus, walls := make([][]float64, len(commands)), make([][]float64, len(commands))
	for range rounds {
		for i, command := range commands {
			c := measure(b, s, 1, command)
			cpus[i], walls[i] = append(cpus[i], c.cpu), append(walls[i], c.wall)
		}
	}
	for i := range commands {
		slices.Sort(cpus[i])
		slices.Sort(walls[i])
		medians = append(medians, cost{cpu: cpus[i][rounds/2], wall: walls[i][rounds/2]})
	}
	return medians
}
