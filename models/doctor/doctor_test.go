package doctor

import (
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/torch"
)

func TestRoundingPassesAndOneWrongLayerDoesNot(t *testing.T) {
	lower := torch.Backend{Device: torch.CPU, Precision: torch.BFloat16}
	for name, sound := range map[string]network{"reader": reader, "rewriter": rewriter} {
		faulty := func(w *nn.Weights, sequences [][]int) func() *torch.Tensor {
			forward := sound(w, sequences)
			if w.Backend == lower {
				w.Parameters[len(w.Parameters)-6].Value.ScaleBy(0.5) // a matrix of the last block
			}
			return forward
		}
		tiny.DoClean(t, func() error {
			good, bad := compare(name, sound, lower), compare(name, faulty, lower)
			if !good.Passed || good.Gradients == 0 || bad.Passed {
				t.Errorf("sound: %+v, faulty: %+v", good, bad)
			}
			return nil
		})
	}
}
