#!/bin/sh
# Fails if a generated table or go.mod is out of date. Tests check the golden files and docs/commands.md.
set -eu
cd "$(dirname "$0")/.."

generated="internal/schema/messages_gen.go pkg/sandbox/internal/discovery/fields.txt
internal/kinds/requests_gen.go docs/fields.md internal/tfwriter/provider.txt"

before=$(mktemp -d)
# shellcheck disable=SC2086
tar -cf - $generated | tar -xf - -C "$before"
trap 'cp -R "$before"/. . && rm -rf "$before"' EXIT

hack/update-generated.sh
status=0
for file in $generated; do
	if ! diff -u "$before/$file" "$file"; then
		echo "$file is out of date; run make update" >&2
		status=1
	fi
done
if ! go mod tidy -diff; then
	echo "go.mod is out of date; run go mod tidy" >&2
	status=1
fi
exit $status
