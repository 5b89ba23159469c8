//go:build linux

package ship_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

var (
	fenced    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	goCommand = regexp.MustCompile(`^(\w+=\w+ )*go `)
	tableRow  = regexp.MustCompile(`(?m)^ +[\d.]+% +[\d.]+% +(\S+) +(\S+)$`)
)

func TestReadmeCommandsWorkAsTyped(t *testing.T) {
	s, bin := harness.NewSession(t), t.TempDir()
	harness.Need(t, "perf")
	node := harness.Need(t, "node")
	s.Env = []string{"PATH=" + bin + ":" + filepath.Dir(node) + ":" + os.Getenv("PATH")}
	// Outputs go to the session's folder, and not into the clone.
	must(t, os.CopyFS(s.Path("examples"), os.DirFS(harness.Root("examples"))))
	printed, commands := "", 0
	for _, block := range fenced.FindAllStringSubmatch(read(t, harness.Root("README.md")), -1) {
		if block[1] == "text" { // It shows what a command before it printed.
			for _, row := range tableRow.FindAllStringSubmatch(block[2], -1) {
				contains(t, printed, " "+row[1]+" ", filepath.Base(row[2]))
			}
			continue
		}
		if block[1] != "sh" {
			t.Fatalf("a block is neither sh nor text:\n%s", block[0])
		}
		for line := range strings.Lines(block[2]) {
			switch {
			case strings.TrimSpace(line) == "" || line[0] == '#':
				continue
			case goCommand.MatchString(line):
				inClone(t, line, "GOBIN="+bin)
			default:
				out, errOut := s.Run("bash", "-e", "-o", "pipefail", "-c", line)
				printed += out + errOut
			}
			commands++
		}
	}
	if commands < 5 {
		t.Errorf("only %d commands were found", commands)
	}
	requireStatic(t, filepath.Join(bin, "jitscope"), elf.EM_NONE)
}

var (
	link    = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	marks   = regexp.MustCompile(`[^\w -]`)
)

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(harness.Root("*.md"))
	docs, _ := filepath.Glob(harness.Root("docs", "*.md"))
	for _, page := range append(pages, docs...) {
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !hasAnchor(read(t, target), m[2]) {
				t.Errorf("%s: the link %s leads nowhere", filepath.Base(page), m[0][1:])
			}
		}
	}
}

func hasAnchor(text, anchor string) bool {
	for _, m := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(marks.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
