package locate

import (
	"io"
	"os"
	"testing"
)

func TestAMemoGivesOnlyWhatWasStoredUnderItsKey(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	memo := NewMemo("name", []byte("key"))
	if !memo.CanStore() {
		t.Skip("this system has no owners of files")
	}
	memo.Store([]byte("content"))
	opened, err := io.ReadAll(io.NewSectionReader(memo.Open(), 0, 100))
	if string(opened) != "content" || err != nil {
		t.Errorf("got %q, %v", opened, err)
	}
	if other := NewMemo("name", []byte("other")); other.Open() != nil {
		t.Error("another key fits")
	}
	stored, _ := os.ReadFile(memo.path)
	for _, damaged := range []string{"", string(stored[:len(stored)-1]), string(stored[:len(stored)-1]) + "?"} {
		if os.WriteFile(memo.path, []byte(damaged), 0o600) != nil || memo.Open() != nil {
			t.Errorf("%q is taken", damaged)
		}
	}
}
