package all_test

import (
	"slices"
	"strings"
	"testing"
)

func TestPublicCommand(t *testing.T) {
	ran := func(name string) bool {
		return slices.Contains(strings.Fields("env sudo node python3 java server npm"), name)
	}
	// Each S stands for a secret. A _ stands for a space within a word.
	for command, want := range map[string]string{
		"node a.js --password=S --key S -pS postgres://app:S@db/shop": "node a.js --password=… --key … -p… …",
		"node --title S a.js S":                      "node --title … a.js …",
		"node --unknown S S":                         "node --unknown … …",
		"node --unknown S a.mjs b.js":                "node --unknown … a.mjs …",
		"node --max-old-space-size=9 bin/tsc -p S":   "node --max-old-space-size=… bin/tsc -p …",
		"node -e S a.js":                             "node -e … …",
		"node https://u:S@host/a.js":                 "node …",
		"python3 -u -m pytest -k S":                  "python3 -u -m pytest -k …",
		"python3 -cS S":                              "python3 -c… …",
		"python3 - S":                                "python3 - …",
		"python3 a.py -m S":                          "python3 a.py -m …",
		"java -Ddb.password=S -Xmx2g -cp S a.Main S": "java -Ddb.password=… -Xmx2g -cp … a.Main …",
		"java -javaagent:/a.jar=S -jar shop.jar -DS": "java -javaagent:… -jar shop.jar -D…",
		"env TOKEN=S U1RTVA== ./server S":            "env TOKEN=… … ./server …",
		"sudo -u S node a.js node":                   "sudo -u … node a.js …",
		"sh -c curl_-u_S":                            "sh -c …",
		"bash run.sh S":                              "bash run.sh …",
		"./server --S:S -S=S":                        "./server --… -S=…",
		"jitscope record -- ./prog S -- S":           "jitscope record -- ./prog … -- …",
		"perf record -F 99 -o S -- node a.js S":      "perf record -F … -o … -- node a.js …",
		"perf record -g npm run S -- S":              "perf record -g npm … … -- …",
	} {
		words := strings.Fields(command)
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "_", " ")
		}
		if got := strings.Join(known.PublicCommand(words, ran), " "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", command, got, want)
		}
	}
}
