package locate

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// sourceTree makes a home folder with a project in it, and works in neither.
func sourceTree(t *testing.T, files map[string]string) (home, project string) {
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir())
	for name, content := range files {
		path := filepath.Join(home, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, link := strings.CutPrefix(content, "-> "); err == nil && link {
			err = os.Symlink(filepath.Join(home, target), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return home, filepath.Join(home, "project")
}

func readsAs(h *Host, path string, functions ...string) string {
	f, err := h.Find(Request{Kind: Source, Path: path, Functions: functions}, nil)
	if err != nil {
		return "error: " + err.Error()
	}
	content, _ := io.ReadAll(f.Reader())
	return string(content)
}

func TestSourcePolicy(t *testing.T) {
	const named, unnamed = "fn hot()", "something else"
	// shown says for which recordings: of this machine, of an unnamed one, of another.
	tests := map[string]struct{ content, shown string }{
		"project/app.js":          {unnamed, "this unsaid"},
		"project/lib/game.toy":    {unnamed, "this unsaid"},
		"project/program":         {named, "this unsaid"},
		"project/tokenizer.toy":   {named, "this unsaid"},
		"project/link.js":         {"-> project/app.js", "this unsaid"},
		"project/.venv/lib/a.py":  {named, "this unsaid"},
		".cargo/registry/lib.rs":  {named, "this unsaid"},
		"elsewhere/game.toy":      {named, "this unsaid"},
		"elsewhere/script":        {"#!/bin/vm\n" + named, "this unsaid"},
		"elsewhere/settings.py":   {unnamed, ""},
		"elsewhere/photos.py":     {"photos shot", ""},
		"elsewhere/notes.txt":     {named, ""},
		"elsewhere/diary":         {named, ""},
		".config/app/state.blob":  {named, ""},
		".ssh/id_ed25519":         {named, ""},
		".ssh/helper.py":          {named, ""},
		".bash_history":           {named, ""},
		"project/notes.txt":       {unnamed, ""},
		"project/.env":            {named, ""},
		"project/prod.env":        {named, ""},
		"project/backup.env.prod": {named, ""},
		"project/app.json~":       {named, ""},
		"project/server.key.old":  {named, ""},
		"project/db.YAML-2024":    {named, ""},
		"project/app.js.orig":     {named, ""},
		"project/production":      {"# the hot one\r\nexport KEY=abc\r\nhot = \"b c\"\r\n", ""},
		"project/state":           {`{"hot": [1,` + "\n2]}", ""},
		"project/app.config.js":   {named, "this unsaid"},
		"project/db.yaml":         {named, ""},
		"project/credentials":     {named, ""},
		"project/server.toy":      {named + "\n-----BEGIN RSA PRIVATE KEY-----\n", ""},
		"project/key.js":          {"-> .ssh/id_ed25519", ""},
		"project/env.js":          {"-> project/.env", ""},
		"project/diary.js":        {"-> elsewhere/diary", ""},
		"project/linked":          {"-> .ssh", ""},
		"project/binary.js":       {named + "\x00", ""},
		"project/huge.js":         {named + strings.Repeat(" ", MaxSource), ""},
		"project/folder.js/inner": {unnamed, ""},
	}
	files := map[string]string{}
	for name, test := range tests {
		files[name] = test.content
	}
	home, project := sourceTree(t, files)
	for _, name := range []string{"project/folder.js", "project/linked/helper.py", "project/../elsewhere/diary"} {
		tests[name] = tests[".bash_history"]
	}
	own, _ := os.Hostname()
	for origin, hostname := range map[string]string{"this": own, "unsaid": "", "other": "not-" + own} {
		h := &Host{Near: []string{project}, Machine: func() Machine { return Machine{Hostname: hostname} }}
		for name, test := range tests {
			got := readsAs(h, home+"/"+name, "Game::hot")
			if strings.HasPrefix(got, "error: ") == strings.Contains(test.shown, origin) {
				t.Errorf("%s, for a recording of %s machine: %.80s", name, origin, got)
			}
		}
	}
	h := &Host{Dirs: []string{project}, Machine: func() Machine { return Machine{Hostname: "not-" + own} }}
	if got := readsAs(h, home+"/project/app.js", "hot"); got != unnamed {
		t.Errorf("a named folder does not serve another machine's recording: %s", got)
	}
	if !holdsData("/etc/passwd") || !holdsData("/etc/app/start.py") || !holdsData("/proc/self/environ") {
		t.Error("the system's own files are not refused")
	}
}

func TestRecordingInTheHomeFolderDoesNotOpenAllOfIt(t *testing.T) {
	home, _ := sourceTree(t, map[string]string{"game.toy": "top", "work/plan.toy": "deep"})
	h := &Host{Dirs: []string{home}}
	if top, deep := readsAs(h, home+"/game.toy"), readsAs(h, home+"/work/plan.toy"); top != "top" || deep == "deep" {
		t.Errorf("got %q and %q", top, deep)
	}
}

func TestSourceThatMoved(t *testing.T) {
	_, project := sourceTree(t, map[string]string{
		"project/lib/index.js": "hot lib", "project/index.js": "main", "project/a b.mjs": "hot module",
	})
	h := &Host{Dirs: []string{project}}
	for path, want := range map[string]string{
		"/container/app/lib/index.js":      "hot lib",
		"lib/index.js":                     "hot lib",
		"file://" + project + "/a%20b.mjs": "hot module",
		"/container/other/index.js":        "error: file does not exist",
	} {
		if got := readsAs(h, path, "hot"); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if got := readsAs(&Host{DirsOnly: true}, project+"/lib/index.js", "hot"); got == "hot lib" {
		t.Error("a file outside the named folders was read")
	}
}

func TestSourceWord(t *testing.T) {
	for function, want := range map[string]string{
		"std::vector<a::b>::push": "push", "Tree.walk.<locals>.visit": "visit",
		"primes:count/2": "count", "get size": "size",
		"(anonymous)": "", "<module>": "", "f.<locals>.<lambda>": "", "": "",
	} {
		if got := SourceWord(function); got != want {
			t.Errorf("%s: got %q, want %q", function, got, want)
		}
	}
}
