//go:build unix

package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gkeup/gkeup/tests/harness"
)

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	harness.Check(t, err)
	t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	return reader, writer
}

func pipeWithoutReader(t *testing.T) *os.File {
	t.Helper()
	reader, writer := pipe(t)
	harness.Check(t, reader.Close())
	return writer
}

func TestAClosedStandardErrorChangesNothing(t *testing.T) {
	for name, stream := range map[string]func(*testing.T) *os.File{
		"a pipe without a reader": pipeWithoutReader,
		"no descriptor":           func(*testing.T) *os.File { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			run := func(line, text string) harness.Result {
				p := c.Command(words(line, "-v", "2", "-f", harness.File(t, text))...)
				p.Stderr = stream(t)
				return p.Finish()
			}
			run("update cluster --detailed-exitcode --save-plan "+filepath.Join(t.TempDir(), "plan"), prod).Want(2)
			run("update cluster --yes", prod).Want(0, "2 created")
			c.Update(prod, "--detailed-exitcode").Want(0, "No changes")
			run("update cluster --yes", manifest("prod", "prod", "api")+"  manager: other\n").Want(3, "claimed")
			run("update cluster --yes", strings.Replace(prod, "e2-small", "e2-medium", 1)).Want(1, "--allow-disruption")
			run("delete cluster --yes", prod).Want(0, "1 deleted")
		})
	}
}

func TestAnApplyFinishesWhenItsReaderLeaves(t *testing.T) {
	for _, format := range []string{"text", "json", "markdown"} {
		t.Run(format, func(t *testing.T) {
			c := newCloud(t)
			reader, writer := pipe(t)
			c.BeforeWrite("/clusters", func() { reader.Close() })
			p := c.Command("update", "cluster", "--yes", "-o", format, "-f", harness.File(t, prod))
			p.Stdout, p.Stderr = writer, writer
			p.Finish().Want(0)
			c.Update(prod, "--detailed-exitcode").Want(0, "No changes")
			c.Run("get", "clusters").Want(0, "Create Succeeded")
		})
	}
}

func TestAFailedApplyIsStillAFailureWhenItsReaderLeaves(t *testing.T) {
	c := newCloud(t)
	c.Intercept(func(w http.ResponseWriter, r harness.Request, forward func(http.ResponseWriter)) {
		if r.Write() {
			harness.Refuse(w, http.StatusBadRequest, "INVALID_ARGUMENT", "", "not today")
			return
		}
		forward(w)
	})
	p := c.Command("update", "cluster", "--yes", "-o", "json", "-f", harness.File(t, prod))
	p.Stdout = pipeWithoutReader(t)
	p.Finish().Want(1, "not today").Without("broken pipe")
}

func TestAReportThatCannotBeWrittenFailsTheRunAfterTheApply(t *testing.T) {
	c := newCloud(t)
	readOnly := harness.Must(os.Open(harness.File(t, "")))
	defer readOnly.Close()
	p := c.Command("update", "cluster", "--yes", "-o", "json", "-f", harness.File(t, prod))
	p.Stdout = readOnly
	p.Finish().Want(1, "its report is lost")
	c.Update(prod, "--detailed-exitcode").Want(0, "No changes")
}

func TestAPlanThatCannotBePrintedIsNotApplied(t *testing.T) {
	c := newCloud(t)
	p := c.Command("update", "cluster", "--yes", "-f", harness.File(t, prod))
	p.Stdout = pipeWithoutReader(t)
	p.Finish().Want(1, "nothing was applied")
	noWrites(t, c)
}

func TestEverySpecIsStoredWhenTheReaderLeaves(t *testing.T) {
	c := newCloud(t)
	p := c.Command("create", "-f", harness.File(t, prod+"---\n"+manifest("second", "dev", "web")))
	p.Stdout = pipeWithoutReader(t)
	p.Finish().Want(0)
	c.Run("get", "clusters").Want(0, "prod", "second")
}

func TestAListingEndsQuietlyWhenItsReaderLeaves(t *testing.T) {
	t.Parallel()
	p := harness.Command(t, nil, "render", "-f", harness.File(t, prod))
	p.Stdout = pipeWithoutReader(t)
	if r := p.Finish().Want(1); r.Stderr != "" {
		t.Errorf("want no message\n%s", r)
	}
}
