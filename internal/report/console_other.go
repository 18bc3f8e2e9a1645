//go:build !windows

package report

import "os"

// enableEscapes has nothing to do where terminals always obey escape sequences.
func enableEscapes(*os.File) bool { return true }
