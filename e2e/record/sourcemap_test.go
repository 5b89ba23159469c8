//go:build linux

package record_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// loader runs a minified text in a wrapper, as test runners do. Its argument is the sign of the wrapper's length.
// The map names the function "spin", and puts its loop on line 7 and its return on line 9.
const loader = `
const text = 'function n(s){for(let i=0;i<1e6;i++)s=(s*31+i)%1000003;return s}return n';
const map = { version: 3, sources: ['spin.ts'], names: ['spin'], mappings: 'SAIAA,KAEA,yCAEA' };
const link = '//# sourceMappingURL=data:application/json;base64,' + btoa(JSON.stringify(map));
const wrapper = '(function (exports, require, module, __filename, __dirname) { /* π */';
const spin = require('vm').runInThisContext(wrapper + text + '\n' + link + '\n})', {
  filename: '/loaded/spin.ts', columnOffset: wrapper.length * process.argv[1],
})();
while (process.cpuUsage().user < 600e3) spin(1);
`

func TestNodeFollowsAMapThatIsOnlyInMemory(t *testing.T) {
	for _, node := range nodes {
		for _, sign := range []string{"1", "-1"} {
			t.Run(node+"/"+sign, func(t *testing.T) {
				s := newSession(t)
				s.record("-o", "run.jitpack", "--", harness.Need(t, node), "-e", loader, "--", sign)
				samples, right := s.Convert("run.jitpack"), 0
				for _, sample := range samples {
					for _, f := range sample.Frames {
						if f.Function == "spin" && f.File == "/loaded/spin.ts" && f.Line == 7 {
							right++
						}
					}
				}
				if right < enough {
					t.Errorf("%d of %d samples are in spin, on line 7", right, len(samples))
				}
			})
		}
	}
}

func TestNoSourceKeepsScriptsOutOfTheRecordingsFolder(t *testing.T) {
	s := newSession(t)
	samples, _ := s.record("--no-source", "-o", "run.data", "--", harness.Need(t, nodes[0]), "-e", loader, "--", "1")
	isMapped := func(sample harness.Sample) bool {
		return len(sample.Frames) > 0 && sample.Frames[0].File == "/loaded/spin.ts" && sample.Frames[0].Line == 7
	}
	if !slices.ContainsFunc(samples, isMapped) {
		t.Error("no sample is on line 7")
	}
	kept, _ := filepath.Glob(s.Path("run.data.files/*.facts"))
	if len(kept) != 1 {
		t.Fatalf("the facts are in %v", kept)
	}
	content, err := os.ReadFile(kept[0])
	s.check(err)
	if bytes.Contains(content, []byte("%1000003")) {
		t.Error("the facts hold the script's text")
	}
}
