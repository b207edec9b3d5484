// Package memory has only tests: that training holds the process's memory flat,
// and below a limit. Tensors are native memory, so these read the kernel's
// figures, each in a process of its own.
package memory
