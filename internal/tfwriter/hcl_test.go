package tfwriter

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/gkeup/gkeup/pkg/tree"
)

func TestLiteralsReadBack(t *testing.T) {
	pieces := rapid.OneOf(rapid.SampledFrom([]string{"$", "%", "{", "}", "${", "%{", "~", `"`, `\`, "\n", "\r", "for"}), rapid.StringN(0, 2, -1))
	rapid.Check(t, func(t *rapid.T) {
		// Terraform itself keeps all text in this normal form.
		text := norm.NFC.String(strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), ""))
		source := literal(tree.Tree{text: text})
		parsed, diagnostics := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
		if diagnostics.HasErrors() {
			t.Fatalf("%s: %v", source, diagnostics)
		}
		value, diagnostics := parsed.Value(nil)
		if diagnostics.HasErrors() || !value.Type().HasAttribute(text) || value.GetAttr(text).AsString() != text {
			t.Fatalf("%q as %s reads back as %#v (%v)", text, source, value, diagnostics)
		}
	})
}
