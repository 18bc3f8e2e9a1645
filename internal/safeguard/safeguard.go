// Package safeguard lets a test turn off one safety mechanism, to show that the
// simulation notices. No flag, variable or exported function leads here.
package safeguard

import "context"

// Name names a safety mechanism.
type Name string

// The checks of the gate, and the two mechanisms beside it.
const (
	Ownership   Name = "ownership"
	Identity    Name = "identity"
	Claims      Name = "claims"
	Users       Name = "users"
	Protection  Name = "protection"
	Takeover    Name = "takeover"
	Readable    Name = "readable"
	RebuildData Name = "rebuild data"
	Lease       Name = "lease"
)

// All lists every safeguard.
var All = []Name{Ownership, Identity, Claims, Users, Protection, Takeover, Readable, RebuildData, Lease}

type key struct{}

// Without returns a context under which one safeguard is off.
func Without(ctx context.Context, name Name) context.Context {
	return context.WithValue(ctx, key{}, name)
}

// On reports whether a safeguard is in force.
func On(ctx context.Context, name Name) bool { return ctx.Value(key{}) != name }
