package main

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gkeup/gkeup/internal/report"
)

// surviveClosedPipes makes a write to a pipe that has no reader an error. By default it
// kills the process, wherever its work stands. Ignoring the signal would pass on to child processes.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// readerLeft reports whether all that err says is that standard output has lost its reader.
func readerLeft(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	if !ok || write.Error() != err.Error() {
		return false
	}
	return write.Path == os.Stdout.Name() && errors.Is(write, syscall.EPIPE)
}

// unlessReaderLeft returns the error of a report on work that is done. A reader who
// did not want the rest of the report is no reason to call that work a failure.
func unlessReaderLeft(err error) error {
	if readerLeft(err) {
		return nil
	}
	return err
}

// confirm says on standard output that a piece of work is done.
func confirm(cmd *cobra.Command, format string, args ...any) error {
	return unlessReaderLeft(report.Say(cmd.OutOrStdout(), format, args...))
}

// warn and inform write to standard error, whose failure changes nothing about a command.
func warn(cmd *cobra.Command, message string) { _ = report.Warning(cmd.ErrOrStderr(), message) }

func inform(cmd *cobra.Command, format string, args ...any) {
	_ = report.Say(cmd.ErrOrStderr(), format, args...)
}
