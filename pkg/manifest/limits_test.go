package manifest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/pkg/manifest"
)

const fileLimit = 32 << 20

// excess is an input past a limit, and a part of its refusal.
type excess struct {
	name, want string
	text       func() string
}

func excesses() []excess {
	fill := func(start, unit, end string) func() string {
		return func() string { return start + strings.Repeat(unit, (fileLimit-len(start+end))/len(unit)) + end }
	}
	doubling := func(n int, format string) func() string {
		return func() string {
			text := "x-0: &a0 {a: b}\n"
			for i := range n {
				text += fmt.Sprintf(format, i+1, i)
			}
			return text + cluster("a")
		}
	}
	return []excess{
		{"size", "larger than 32 MiB", func() string { return strings.Repeat("#", fileLimit+1) }},
		{"nesting", "more than 64 levels", func() string { return "x-a: " + strings.Repeat("[", 64) + strings.Repeat("]", 64) }},
		{"deep nesting", "may nest 64 levels", func() string { return "x-a: " + strings.Repeat("[", 100_000) }},
		{"JSON nesting", "more than 64 levels", func() string { return strings.Repeat(`{"a":`, 9000) + "1" + strings.Repeat("}", 9000) }},
		{"nesting by aliases", "with this alias, values are nested", doubling(70, "x-%[1]d: &a%[1]d [*a%[2]d]\n")},
		{"aliases", "aliases make the document too large", doubling(50, "x-%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n")},
		{"merge keys", "aliases make the document too large", doubling(50, "x-%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d]}\n")},
		{"aliases in many documents", "make the run too large", func() string {
			return entries(1000, "x-a: &a ["+strings.Repeat("{IPProtocol: tcp},", 200)+"]\n"+cluster("c%d")+"  firewalls: ["+entries(200, "{name: f%d, allowed: *a},")+"]\n---\n")
		}},
		{"values", "keys and values", fill("a: [", "1,", "]")},
		{"JSON values", "keys and values", fill(`{"a": [`, "1,", "1]}")},
		{"values behind a hash", "keys and values", fill("a: ['\n#',", "1,", "]")},
		{"brackets", "keys and values", fill("", "[", "")},
		{"documents", "more than 100000 documents", fill("", "a\n---\n", "")},
		{"problems", "too many problems", func() string { return cluster("a") + entries(150_000, "  unknown%d: a\n") }},
	}
}

func TestLimits(t *testing.T) {
	for _, c := range excesses() {
		t.Run(c.name, func(t *testing.T) {
			_, err := manifest.Parse(t.Context(), "f.yaml", []byte(c.text()))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("want %q, got %.300v", c.want, err)
			}
		})
	}
}

func TestInputAtTheLimitsLoads(t *testing.T) {
	text := "x-a: " + strings.Repeat("[", 63) + strings.Repeat("]", 63) + "\n" + cluster("a") + "---\n"
	text += strings.Repeat("#", fileLimit-len(text))
	if _, err := manifest.Load(t.Context(), strings.NewReader(text), "-"); err != nil {
		t.Error(err)
	}
	_, err := manifest.Load(t.Context(), strings.NewReader(text+"#"), "-")
	wantProblems(t, err, "<stdin>: the file is larger than 32 MiB")
}

func TestLongChainOfExtends(t *testing.T) {
	files := map[string]string{"16.yaml": defaultsHead}
	for i := range 16 {
		files[fmt.Sprintf("%d.yaml", i)] = fmt.Sprintf("%sextends: %d.yaml\n", defaultsHead, i+1)
	}
	inFolder(t, files)
	parse(t, "extends: 1.yaml\n"+cluster("a"))
	_, err := manifest.Parse(t.Context(), "f.yaml", []byte("extends: 0.yaml\n"+cluster("a")))
	wantProblems(t, err, "15.yaml:3:10: extends: the chain is longer than 16 files")
}

func BenchmarkRefusal(b *testing.B) {
	for _, c := range excesses() {
		b.Run(c.name, func(b *testing.B) {
			data := []byte(c.text())
			b.ReportAllocs()
			for b.Loop() {
				if _, err := manifest.Parse(b.Context(), "f.yaml", data); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}

// BenchmarkFleet loads 1,000 clusters of 10 pools.
func BenchmarkFleet(b *testing.B) {
	data := []byte(entries(1000, "---\n"+cluster("c%d")+"  nodePools:\n"+entries(10, `    - name: pool%d
      initialNodeCount: 1
      autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 5}
      config:
        machineType: e2-standard-4
        labels: {tier: web}
`)))
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	before := heap()
	var docs []*manifest.Document
	for b.Loop() {
		docs = must(manifest.Parse(b.Context(), "f.yaml", data))
	}
	b.ReportMetric(heap()-before, "MiB-retained")
	runtime.KeepAlive(docs)
}
