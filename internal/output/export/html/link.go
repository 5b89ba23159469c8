package html

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// The only forms of import and export that the modules use.
var (
	importLine = regexp.MustCompile(`(?m)^import (\{ \w+(?:, \w+)* \}) from '\./([\w.]+)';$`)
	exportLine = regexp.MustCompile(`(?m)^export ((?:async function|function|class|const) (\w+))`)
)

// link joins a module and those that it imports into one script, each in a scope of its own.
// Inline modules cannot import each other, unless the policy allows scripts from any data: URL.
func link(files fs.FS, dir, entry string) (string, error) {
	var script strings.Builder
	script.WriteString("\nconst modules = {};\n")
	finished := map[string]bool{}
	var add func(name string) error
	add = func(name string) error {
		if done, seen := finished[name]; done {
			return nil
		} else if seen {
			return fmt.Errorf("module %s imports itself", name)
		}
		finished[name] = false
		content, err := fs.ReadFile(files, path.Join(dir, name))
		if err != nil {
			return err
		}
		var body strings.Builder
		var exports []string
		for line := range strings.Lines(unixLines(string(content))) {
			if strings.HasPrefix(line, "import ") {
				parts := importLine.FindStringSubmatch(line)
				if parts == nil {
					return fmt.Errorf("module %s: cannot link %q", name, line)
				}
				if err := add(parts[2]); err != nil {
					return err
				}
				line = fmt.Sprintf("const %s = modules['%s'];\n", parts[1], parts[2])
			} else if rest, ok := strings.CutPrefix(line, "export "); ok {
				parts := exportLine.FindStringSubmatch(line)
				if parts == nil {
					return fmt.Errorf("module %s: cannot link %q", name, line)
				}
				line = rest
				exports = append(exports, parts[2])
			}
			body.WriteString(line)
		}
		fmt.Fprintf(&script, "modules['%s'] = (() => {\n%sreturn { %s };\n})();\n", name, &body,
			strings.Join(exports, ", "))
		finished[name] = true
		return nil
	}
	err := add(entry)
	return script.String(), err
}

// unixLines undoes a checkout's CRLF. A browser does the same before it checks a digest.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
