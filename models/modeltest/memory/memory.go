// Package memory says how much a process holds. Its tests check that training holds
// it flat. They are a package of their own, as each has to be alone in its process.
package memory

import (
	"fmt"
	"os"
	"strings"
)

// Resident is how many bytes a process has in memory, or 0 if it has ended.
func Resident(pid int) float64 { return status(pid, "VmRSS") }

// Peak is the most that Resident has been.
func Peak(pid int) float64 { return status(pid, "VmHWM") }

func status(pid int, name string) (bytes float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), name+":")
	_, _ = fmt.Sscan(rest, &bytes)
	return 1024 * bytes
}
