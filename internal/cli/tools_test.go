package cli

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// toolFiles records two functions of one name, one of which moves.
func toolFiles(t *testing.T) (*testkit.Recording, *testkit.Dump) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Lines(1, testkit.Code, jitdump.DebugEntry{Addr: testkit.Code, Line: 3, File: "/a.js"})
	moved := d.Load(1, testkit.Code, 0x10, "JS:*hot /a.js:3:1")
	d.Load(2, testkit.Code+0x20, 0x10, "JS:*hot /b\n\x1b.js:1:1")
	d.Move(3, moved, testkit.Code, testkit.Code+0x40, 0x10)
	r.Hit(4, testkit.PID, testkit.Code+0x20)
	r.Hit(5, testkit.PID, testkit.Code+0x40)
	return r, d
}

const toolMap = "7e0000000000 10 JS:*hot /a.js:3:1\n7e0000000020 10 JS:*hot /b\\n\\x1b.js:1:1\n7e0000000040 10 " +
	"JS:*hot /a.js:3:1\n"

func runTool(stdin []byte, args ...string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	status = Main(args, bytes.NewReader(stdin), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestToolStatusAndStreams(t *testing.T) {
	r, d := toolFiles(t)
	dump := d.Bytes()
	names := strings.NewReplacer("REC", r.Save(), "DUMP", d.Path, "CUT", r.WriteFile("cut.dump", dump[:len(dump)-5]),
		"MAP", r.WriteFile("names", []byte("10 10 good\n10 10 again\n")), "TEXT",
		r.WriteFile("text", []byte("hello\n")))
	for line, want := range map[string]struct {
		status         int
		stdout, stderr string
	}{
		"annotate REC a.js:3":   {0, "+0x0       3  nop", ""},
		"annotate REC hot":      {1, "", "hot (/a.js)\n"},
		"annotate REC cold":     {1, "", "no sampled function"},
		"annotate REC":          {2, "", "annotate --help"},
		"diff REC REC":          {0, "0.0% noise    50.0%    50.0%  hot (/a.js)", ""},
		"diff REC DUMP":         {1, "", "a jitdump"},
		"diff - -":              {2, "", "standard input"},
		"view TEXT":             {1, "", "not a perf recording"},
		"inspect DUMP":          {0, "\n        40  DEBUG_INFO size=54", ""},
		"inspect -":             {0, `name="JS:*hot /b\n\x1b.js:1:1"`, ""},
		"inspect CUT":           {0, "DAMAGE size=59", "warning[damaged-input]"},
		"inspect REC":           {0, "event=cpu-clock pid=5000000", ""},
		"inspect MAP":           {0, "11  ENTRY line=2 addr=0x10 code_size=16 name=again", ""},
		"inspect TEXT":          {1, "", "not a jitdump"},
		"inspect --follow REC":  {1, "", "not a jitdump"},
		"check DUMP":            {0, "2 functions, no faults", ""},
		"check MAP":             {0, "warning[overlap] at byte 11", ""},
		"check CUT DUMP":        {1, "error[cut-off] at byte 276", ""},
		"check REC DUMP":        {1, "no faults", "it is a recording"},
		"check TEXT.missing":    {1, "", "text.missing: no such file"},
		"perfmap REC":           {1, "", "not a jitdump"},
		"perfmap CUT -o MAP.2":  {0, "", "warning[damaged-input]"},
		"perfmap DUMP --append": {2, "", "-o"},
		"perfmap DUMP -o DUMP":  {1, "", "one of the dumps"},

		"perfmap DUMP -o REC --append": {1, "", "not a perf map"},
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = names.Replace(args[i])
		}
		status, stdout, stderr := runTool(dump, args...)
		if status != want.status || !strings.Contains(stdout, want.stdout) || !strings.Contains(stderr, want.stderr) ||
			(stdout == "") != (want.stdout == "") || (stderr == "") != (want.stderr == "") ||
			strings.Contains(stdout+stderr, "\x1b") {
			t.Errorf("%s: status %d\nstdout: %s\nstderr: %s", line, status, stdout, stderr)
		}
	}
}

func TestPerfmapPrintsWritesAndAppends(t *testing.T) {
	r, d := toolFiles(t)
	r.Save()
	if _, got, _ := runTool(nil, "perfmap", d.Path); got != toolMap {
		t.Errorf("printed %q", got)
	}
	for flag, want := range map[string]string{"--append=false": toolMap, "--append": "1 2 old\n" + toolMap} {
		path := r.WriteFile("out.map", []byte("1 2 old"))
		status, _, stderr := runTool(nil, "perfmap", d.Path, "-o", path, flag)
		if got, _ := os.ReadFile(path); status != 0 || string(got) != want {
			t.Errorf("%s: wrote %q; %s", flag, got, stderr)
		}
	}
}

func TestInspectAsJSON(t *testing.T) {
	r, d := toolFiles(t)
	for path, want := range map[string][2]string{
		r.Save(): {
			"HEADER COMM MMAP2 MMAP2 SAMPLE SAMPLE",
			`"ip":"0x7e0000000040","callchain":["0xfffffffffffffe00","0x7e0000000040"]}`,
		},
		d.Path: {
			"HEADER DEBUG_INFO LOAD LOAD MOVE",
			`"entries":[{"addr":"0x7e0000000000","line":3,"discriminator":0,"file":"/a.js"}]}`,
		},
	} {
		_, stdout, _ := runTool(nil, "inspect", "--json", path)
		var types []string
		for line := range strings.Lines(stdout) {
			var record struct{ Type string }
			if err := json.Unmarshal([]byte(line), &record); err != nil {
				t.Fatalf("%v in %s", err, line)
			}
			types = append(types, record.Type)
		}
		if strings.Join(types, " ") != want[0] || !strings.Contains(stdout, want[1]) {
			t.Errorf("got %s", stdout)
		}
	}
}

// background starts a command, and returns its output and a function that interrupts it.
func background(t *testing.T, args ...string) (*bufio.Scanner, context.CancelFunc) {
	ctx, stop := context.WithCancel(t.Context())
	output, input := io.Pipe()
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(input)
	root.SetErr(io.Discard)
	go func() { input.CloseWithError(root.ExecuteContext(ctx)) }()
	return bufio.NewScanner(output), stop
}

func TestFollowListsEachRecordWhenItIsWhole(t *testing.T) {
	r, d := toolFiles(t)
	if err := d.WriteClose(testkit.At(9)); err != nil {
		t.Fatal(err)
	}
	dump := d.Bytes()
	f, err := os.Create(filepath.Join(r.Dir, "live.dump"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	lines, stop := background(t, "inspect", "--follow", f.Name())
	defer stop()
	// Each write ends a little into the next record.
	for i, kind := range []string{"HEADER", "DEBUG_INFO", "LOAD", "LOAD", "MOVE", "CLOSE"} {
		if _, err := f.WriteAt(dump[:[]int{50, 120, 220, 300, 345, len(dump)}[i]], 0); err != nil {
			t.Fatal(err)
		}
		if !lines.Scan() || !strings.Contains(lines.Text(), kind) {
			t.Fatalf("got %q, want %s; %v", lines.Text(), kind, lines.Err())
		}
		if kind == "DEBUG_INFO" {
			lines.Scan() // its entry
		}
	}
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("after the close: %q, %v", lines.Text(), lines.Err())
	}
}

func TestViewServesOnlyBehindItsToken(t *testing.T) {
	r, _ := toolFiles(t)
	lines, stop := background(t, "view", r.Save())
	defer stop()
	lines.Scan()
	escaped, ok := strings.CutPrefix(strings.TrimSuffix(lines.Text(), "/"), "https://profiler.firefox.com/from-url/")
	address, _ := url.PathUnescape(escaped)
	if !ok || strings.Contains(escaped, "/") || !strings.HasPrefix(address, "http://127.0.0.1:") {
		t.Fatalf("the link is %q; %v", lines.Text(), lines.Err())
	}
	token := strings.Split(address, "/")[3]
	for target, status := range map[string]int{
		address: 200, strings.Replace(address, token+"/", "", 1): 404,
		strings.Replace(address, token, token[1:]+"0", 1): 404,
	} {
		response, err := http.Get(target)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if origin := response.Header.Get("Access-Control-Allow-Origin"); response.StatusCode != status ||
			(origin == firefoxProfiler) != (status == 200) {
			t.Fatalf("%s: status %d, origin %q", target, response.StatusCode, origin)
		}
		if status == 200 {
			var profile struct{ Threads []any }
			z, err := gzip.NewReader(response.Body)
			if err != nil || json.NewDecoder(z).Decode(&profile) != nil || len(profile.Threads) != 1 {
				t.Errorf("the profile has %d threads; %v", len(profile.Threads), err)
			}
		}
	}
	stop()
	if lines.Scan() || lines.Err() != nil || len(token) < 20 {
		t.Errorf("token %q; after Ctrl-C: %q, %v", token, lines.Text(), lines.Err())
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) {
	return 0, &fs.PathError{Op: "write", Path: os.Stdout.Name(), Err: syscall.EPIPE}
}

func TestClosedPipeLosesNoOtherOutput(t *testing.T) {
	r, _ := toolFiles(t)
	kept := filepath.Join(r.Dir, "kept.html")
	var stderr bytes.Buffer
	status := Main([]string{
		"convert", r.Save(), "-o", "-", "--format", "folded", "-o", kept,
	}, nil, closedPipe{}, &stderr)
	if _, err := os.Stat(kept); err != nil || status != 0 {
		t.Errorf("status %d, %v: %s", status, err, &stderr)
	}
}
