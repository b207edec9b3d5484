package gpuway

import (
	"cmp"
	"os"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/torch"
)

// onGPU gives the backend under test until the test ends. References must be computed before.
func onGPU(t *testing.T, precision string) torch.Backend {
	backend, err := torch.NewBackend(cmp.Or(os.Getenv("REASK_TEST_DEVICE"), "cpu"), precision)
	if err != nil {
		t.Fatal(err)
	}
	if backend.Device == torch.CPU {
		t.Cleanup(torch.ImitateGPU(tiny.GPUMemory))
	}
	return backend
}

// counting gives what work took.
func counting(t *testing.T, work func()) (counts torch.Counts) {
	t.Helper()
	tiny.Do(t, func() {
		torch.Counted = torch.Counts{}
		work()
		counts = torch.Counted
	})
	return counts
}
