package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/internal/report"
)

// version is set by the linker, with -X main.version=....
var version string

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use: "version", Args: noArguments,
		Short:   "Print gkeup's version",
		Example: `  gkeup version`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report.Say(cmd.OutOrStdout(), "gkeup version %s", buildVersion())
		},
	}
}

func buildVersion() string {
	v := version
	if info, ok := debug.ReadBuildInfo(); ok && v == "" {
		v = info.Main.Version
	}
	return fmt.Sprintf("%s (%s %s/%s)", cmp.Or(v, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
