package torch

/*
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

// This is in gotch's C++, but has no Go binding.
void at_manual_seed(int64_t);
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/sugarme/gotch/libtch"
)

// check raises the error, if any, that the last libtorch call left on this thread.
func check() {
	message := libtch.GetAndResetLastErr()
	if message == nil {
		return
	}
	defer C.free(unsafe.Pointer(message))
	// The rest is a C++ stack trace.
	line, _, _ := strings.Cut(C.GoString((*C.char)(unsafe.Pointer(message))), "\n")
	Failf("%w", explain(line))
}

// ErrGPUMemory is the failure of an operation for which the GPU has no room.
var ErrGPUMemory = errors.New("the GPU is out of memory")

// explain gives libtorch's message, or for a lack of memory the remedy.
func explain(message string) error {
	const settings = "rloo.samples, candidates, decoding.beams or window_tokens"
	switch lower := strings.ToLower(message); {
	case strings.Contains(lower, "out of memory"), strings.Contains(lower, "cublas_status_alloc_failed"):
		return fmt.Errorf("%w: use a larger GPU or a smaller model, or lower %s", ErrGPUMemory, settings)
	case strings.Contains(lower, "can't allocate memory"):
		return errors.New("the machine is out of memory: lower train.batch_tokens; then " + settings)
	}
	return errors.New("libtorch: " + message)
}

// Seed restarts libtorch's one generator, from which only dropout draws.
func Seed(seed uint64) {
	C.at_manual_seed(C.int64_t(seed >> 1))
	check()
}

// TrimSmall is Trim for small tensors alone. The memory of large ones is kept for the next.
func TrimSmall() { C.malloc_trim(0) }
