package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The nouns, as kubectl and gcloud users type them.
var clusterAliases = []string{"clusters"}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'.", err, cmd.CommandPath()) //nolint:staticcheck // The last line of a message for people.
}

// arguments accepts between least and most arguments, which usage names.
func arguments(least, most int, usage string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, fmt.Errorf("%s needs %s", cmd.CommandPath(), usage))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q: %s takes %s", args[most], cmd.CommandPath(), usage))
		case slices.Contains(args, ""):
			return usageError(cmd, fmt.Errorf("an argument is empty: %s takes %s", cmd.CommandPath(), usage))
		}
		return nil
	}
}

var (
	noArguments  = arguments(0, 0, "no arguments")
	optionalName = arguments(0, 1, "at most one NAME")
	oneName      = arguments(1, 1, "one NAME")
)

// refuseEmptyFlags catches a shell variable that was not set. Taken for an absent
// flag, --sandbox "" would mean the real cloud and --selector "" every cluster.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if len(values) == 0 || slices.ContainsFunc(values, func(v string) bool { return strings.TrimSpace(v) == "" }) {
			err = usageError(cmd, fmt.Errorf("--%s is empty: give it a value or leave it out", f.Name))
		}
	})
	return err
}

// given reports whether a flag is on the command line, and not as --flag=false.
func given(cmd *cobra.Command, name string) bool {
	f := cmd.Flag(name)
	return f.Changed && (f.Value.Type() != "bool" || f.Value.String() == "true")
}

// refuseWith refuses any of the others beside the named flag.
func refuseWith(cmd *cobra.Command, name string, others ...string) error {
	if !given(cmd, name) {
		return nil
	}
	return refuse(cmd, "cannot be used with --"+name, others...)
}

// refuse refuses the first of the flags that was given, for a reason.
func refuse(cmd *cobra.Command, reason string, names ...string) error {
	for _, name := range names {
		if given(cmd, name) {
			return usageError(cmd, fmt.Errorf("--%s %s", name, reason))
		}
	}
	return nil
}

// require refuses a command line that lacks any of the flags.
func require(cmd *cobra.Command, names ...string) error {
	var missing []string
	for _, name := range names {
		if !given(cmd, name) {
			missing = append(missing, "--"+name)
		}
	}
	if missing != nil {
		return usageError(cmd, fmt.Errorf("%s needs %s", cmd.CommandPath(), strings.Join(missing, " and ")))
	}
	return nil
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

// choiceFlag adds a flag whose default is the first of its words.
func choiceFlag(cmd *cobra.Command, value *string, name, shorthand, usage string, words ...string) {
	*value = words[0]
	cmd.Flags().VarP(choice{value, words}, name, shorthand, usage+": "+strings.Join(words, ", "))
	// Registering fails only for a flag that is missing or was registered before.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }
func (choice) Type() string     { return "string" }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}
