package html

import (
	"strings"
	"testing"
	"testing/fstest"
)

func modules(nameThenText ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(nameThenText); i += 2 {
		files[nameThenText[i]] = &fstest.MapFile{Data: []byte(nameThenText[i+1])}
	}
	return files
}

func TestLinkPutsEachImportFirstAndOnce(t *testing.T) {
	got, err := link(modules(
		"main.js", "import { b } from './b.js';\r\nimport { a, A } from './a.js';\r\nb(a);\r\n",
		"b.js", "import { a } from './a.js';\nexport async function b() {}\n",
		"a.js", "export const a = 1;\nconst hidden = 2;\nexport class A {}\n",
	), ".", "main.js")
	want := `
const modules = {};
modules['a.js'] = (() => {
const a = 1;
const hidden = 2;
class A {}
return { a, A };
})();
modules['b.js'] = (() => {
const { a } = modules['a.js'];
async function b() {}
return { b };
})();
modules['main.js'] = (() => {
const { b } = modules['b.js'];
const { a, A } = modules['a.js'];
b(a);
return {  };
})();
`
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLinkRefusesWhatItCannotKeep(t *testing.T) {
	for text, want := range map[string]string{
		"import { a } from './main.js';\n":    "imports itself",
		"import { a } from './absent.js';\n":  "absent.js",
		"import * as a from './a.js';\n":      "cannot link",
		"import { a as b } from './a.js';\n":  "cannot link",
		"export default function main() {}\n": "cannot link",
	} {
		if _, err := link(modules("main.js", text, "a.js", ""), ".", "main.js"); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
