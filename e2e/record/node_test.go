//go:build linux

package record_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

var nodes = []string{"node20/bin/node", "node26/bin/node"}

// wantPricing counts the samples whose innermost functions have the right lines, the first of them in a tier.
func wantPricing(t *testing.T, samples []harness.Sample, tier string) {
	t.Helper()
	const want = "digit:5 total:10 price:15 repeat:21"
	right := 0
	for _, sample := range samples {
		frames := slices.DeleteFunc(slices.Clone(sample.Frames), func(f harness.Frame) bool {
			return !strings.HasSuffix(f.File, "checkout.js")
		})
		var places []string
		for _, f := range frames {
			places = append(places, fmt.Sprint(f.Function, ":", f.Line))
		}
		if strings.HasPrefix(strings.Join(places, " "), want) && frames[0].Tier == tier {
			right++
		}
	}
	if right < enough {
		t.Errorf("%d of %d samples are in %s code at %s", right, len(samples), tier, want)
	}
}

func TestNodeAsItsSourceReads(t *testing.T) {
	for _, node := range nodes {
		t.Run(node, func(t *testing.T) {
			s := newSession(t)
			s.Env = []string{"NODE_OPTIONS="}
			s.record("-o", "run.jitpack", "sh", "-c", `[ -z "$NODE_OPTIONS" ] && "$0" "$1" 400`,
				harness.Need(t, node), harness.Workload("checkout.js"))
			samples := s.Convert("run.jitpack")
			wantPricing(t, samples, "turbofan")
			s.wantStacks(samples, `RegExp:(\w+) \d`)
			s.wantStacks(samples, "countDown")
		})
	}
}

func TestNodesLowerTiersHaveLines(t *testing.T) {
	for _, node := range nodes {
		for tier, flags := range map[string][]string{
			"interpreter": {"--no-opt", "--no-maglev", "--no-sparkplug"},
			"baseline":    {"--no-opt", "--no-maglev", "--sparkplug"},
		} {
			t.Run(node+"/"+tier, func(t *testing.T) {
				samples, _ := newSession(t).record(slices.Concat(
					[]string{"--", harness.Need(t, node)}, flags, []string{harness.Workload("checkout.js"), "300"})...)
				wantPricing(t, samples, tier)
			})
		}
	}
}

func TestAttachToNodeWithoutSwitches(t *testing.T) {
	for _, node := range nodes {
		t.Run(node, func(t *testing.T) {
			s := newSession(t)
			target := s.startHot(harness.Need(t, node), harness.Workload("checkout.js"), "1e6")
			samples, _ := s.attach(target.Process.Pid)
			wantPricing(t, samples, "turbofan")
		})
	}
}

// server has its hot line, the fifth, under a route.
const server = `class Parser {
  run(text) {
    let h = 0;
    for (let i = 0; i < 1e6; i++) {
      h = (h * 33 + text.charCodeAt(i & 3)) % 999331;
    }
    return h;
  }
}
function render(items) { return items.map((item) => new Parser().run(item)); }
exports.load = function () { return render(['text']); };
const http = require('http'), app = http.createServer();
app.get = (path, handler) => app.on('request', handler);
app.get('/users', (request, response) => response.end(String(exports.load())));
app.listen(0, '127.0.0.1', function ask() {
  if (process.cpuUsage().user > 700e3) process.exit();
  http.get({ host: '127.0.0.1', port: app.address().port }, (response) => response.resume().on('end', ask));
});
`

func TestNodesFunctionsHaveTheNamesThatPeopleUse(t *testing.T) {
	const want = "Parser.run:5 callback in render:10 render:10 exports.load:11 GET /users:14 "
	s := newSession(t)
	s.check(os.WriteFile(s.Path("server.js"), []byte(server), 0o600))
	s.record("-o", "run.jitpack", "--", harness.Need(t, nodes[1]), "server.js")
	s.check(os.Remove(s.Path("server.js")))
	stacks := map[string]int{}
	for _, sample := range s.Convert("run.jitpack") {
		stack := ""
		for _, f := range sample.Frames {
			if strings.HasSuffix(f.File, "server.js") {
				stack += fmt.Sprint(f.Function, ":", f.Line, " ")
			}
		}
		stacks[stack]++
	}
	if stacks[want] < enough {
		t.Errorf("too few stacks are %s: %v", want, stacks)
	}
}

func TestNode24sMaglevHasInlinedFunctions(t *testing.T) {
	samples, _ := newSession(t).record(
		"--", harness.Need(t, "node24/bin/node"), "--no-turbofan", harness.Workload("checkout.js"), "300")
	wantPricing(t, samples, "maglev")
}
