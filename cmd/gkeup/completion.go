package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newCompletion() *cobra.Command {
	const shells = "one of bash, zsh, fish and powershell"
	return &cobra.Command{
		Use: "completion SHELL", Args: arguments(1, 1, shells), ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Example: `  # Load the file from your shell's profile
  gkeup completion bash > gkeup.bash`,
		RunE: func(cmd *cobra.Command, args []string) error {
			root, w := cmd.Root(), cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(w, true)
			case "zsh":
				return root.GenZshCompletion(w)
			case "fish":
				return root.GenFishCompletion(w, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(w)
			}
			return fmt.Errorf("unknown shell %q: use %s", args[0], shells)
		},
	}
}
