package locate

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestMapsAreFoundAmongManyProcesses(t *testing.T) {
	dir := t.TempDir()
	const every, processes = 50, 3 * listAfter
	for pid := 0; pid < processes; pid += every {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("perf-%d.map", pid)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	h := &Host{Dirs: []string{filepath.Join(dir, "missing"), filepath.Join(dir, "perf-0.map"), dir}, DirsOnly: true}
	defer h.Close()
	for pid := range processes {
		if _, err := h.Find(Request{
			Kind: PerfMap, Path: fmt.Sprintf("/tmp/perf-%d.map", pid),
		}, nil); (err == nil) != (pid%every == 0) {
			t.Fatalf("pid %d: %v", pid, err)
		}
	}
}
