#!/bin/sh
# Writes the generated tables again, in the checkout that the current folder is in.
# The provider's table needs the tools of hack/install-peers.sh.
set -eu

go run ./hack/gen-schema
go run ./hack/gen-sandbox
go run ./hack/gen-fields
go run ./hack/gen-terraform internal/tfwriter/provider.txt
