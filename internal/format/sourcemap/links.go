package sourcemap

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
)

// maxPath bounds the name of a source.
const maxPath = 4096

var (
	scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:(//[^/]*)?`)
	// trailer is what may follow a link: comments, and the end of a function that a loader wraps a module in.
	trailer = regexp.MustCompile(`^(\s|//.*|/\*[^*]*\*/|[});])*$`)
)

// Link returns the URL in a script's last sourceMappingURL comment, or "".
func Link(script []byte) string {
	const key = " sourceMappingURL="
	at := none
	for { // Searching forwards is many times as fast.
		next := bytes.Index(script[at+1:], []byte(key))
		if next < 0 {
			break
		}
		at += 1 + next
	}
	if at < 3 {
		return ""
	}
	opening, rest := string(script[at-3:at]), script[at+len(key):]
	end := bytes.IndexAny(rest, " \t\r\n")
	if end < 0 {
		end = len(rest)
	}
	link, rest := rest[:end], rest[end:]
	switch opening {
	case "//#", "//@":
	case "/*#", "/*@":
		link, rest = bytes.TrimSuffix(link, []byte("*/")), bytes.TrimPrefix(bytes.TrimSpace(rest), []byte("*/"))
	default:
		return ""
	}
	if bytes.ContainsAny(link, "\"'`") || !trailer.Match(rest) {
		return "" // It stands in a string, or belongs to a file that was pasted in.
	}
	return string(link)
}

// IsInline reports whether a link holds its map.
func IsInline(link string) bool { return strings.HasPrefix(link, "data:") }

// Inline returns the map that a link holds.
func Inline(link string) ([]byte, error) {
	header, payload, _ := strings.Cut(link, ",")
	payload, err := url.PathUnescape(payload)
	data := []byte(payload)
	if err == nil && strings.HasSuffix(header, ";base64") {
		data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(payload, "="))
	}
	if err != nil {
		return nil, errors.New("its data URL is not valid")
	}
	return data, nil
}

// IsRemote reports whether a link names no file.
func IsRemote(link string) bool { return scheme.MatchString(link) && !strings.HasPrefix(link, "file:") }

// LinkedPath returns the path that a link to a file stands for. It may be relative.
func LinkedPath(link string) string {
	if u, err := url.Parse(link); err == nil {
		return u.Path
	}
	return link
}

// Resolve returns the path or URL of what the file at base calls name. A file URL becomes a path.
func Resolve(base, name string) string {
	if strings.HasPrefix(name, "file:") {
		return path.Clean(LinkedPath(name))
	}
	if prefix := scheme.FindString(name); prefix != "" {
		return prefix + path.Clean(name[len(prefix):])
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	if strings.HasPrefix(base, "file:") {
		base = LinkedPath(base)
	}
	prefix := scheme.FindString(base)
	return prefix + path.Join(path.Dir(base[len(prefix):]), name)
}

// sourcePath returns "" for a source whose name is none, or is its text.
func sourcePath(location, root, name string) string {
	if name == "" || len(root)+len(name) > maxPath {
		return ""
	}
	if root != "" && !scheme.MatchString(name) && !path.IsAbs(name) {
		name = strings.TrimSuffix(root, "/") + "/" + name
	}
	// Some tools escape names as URLs, and others do not.
	if plain, err := url.PathUnescape(name); err == nil && !scheme.MatchString(name) {
		name = plain
	}
	if IsInline(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return ""
	}
	return Resolve(location, name)
}
