package main

import (
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	publicHead = "package public\nimport \"example.test/m/internal/inner\"\ntype Cloud inner.API\n"
	innerHead  = "package inner\n"
)

var released = map[string]string{
	"go.mod":                  "module example.test/m\ngo 1.26\n",
	"public/public.go":        publicHead + "func Open(name string) {}",
	"other/other.go":          "package other",
	"internal/inner/inner.go": innerHead + "type API struct{ Region string; client *int }\nfunc Helper() {}",
	"cmd/tool/main.go":        "package main\nfunc Run() {}\nfunc main() {}",
}

// module writes the released module with some files changed. An empty text removes the file.
func module(t *testing.T, changes map[string]string) string {
	t.Helper()
	texts := maps.Clone(released)
	maps.Copy(texts, changes)
	files := fstest.MapFS{}
	for name, text := range texts {
		if text != "" {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOnlyWhatUsersCanSeeIsABreak(t *testing.T) {
	release := module(t, nil)
	for _, c := range []struct{ name, file, text, want string }{
		{"a new name", "other/other.go", "package other\nfunc New() {}", ""},
		{"a command", "cmd/tool/main.go", "", ""},
		{"internal names and hidden fields", "internal/inner/inner.go", innerHead + "type API struct{ Region string; cache *bool }", ""},
		{"another signature", "public/public.go", publicHead + "func Open() {}", "Open: changed"},
		{"a package that is gone", "other/other.go", "", "other: removed"},
		{"a field that shows through", "internal/inner/inner.go", innerHead + "type API struct{ client *int }", "Cloud.Region: removed"},
		{"a hidden field that ends comparing", "internal/inner/inner.go", innerHead + "type API struct{ Region string; ids []int }", "Cloud: old is comparable"},
	} {
		found, err := breaks(release, module(t, map[string]string{c.file: c.text}))
		got := strings.Join(found, "\n")
		if err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestACheckoutThatDoesNotCompileIsAnError(t *testing.T) {
	broken := module(t, map[string]string{"other/other.go": "package other\nvar V = missing"})
	if _, err := breaks(module(t, nil), broken); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("got %v", err)
	}
}
