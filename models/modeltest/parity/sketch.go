package parity

import (
	"maps"
	"math"
	"slices"
	"testing"

	"reask/models/nn"
)

// Sketch stands for a tensor that is too large to store: its norm, and its
// projections on three fixed, noise-like directions. An error anywhere in the
// tensor moves each projection by about that error's own norm.
type Sketch [4]float64

// NewSketch does what bench/reference/sketch.py does.
func NewSketch(values []float32) (s Sketch) {
	for i, value := range values {
		x := float64(value)
		s[0] += x * x
		for k := 1; k < len(s); k++ {
			s[k] += x * math.Sin(float64((i+1)*(i+1)*k%10007))
		}
	}
	s[0] = math.Sqrt(s[0])
	return s
}

// Sketches are of tensors by name.
type Sketches map[string]Sketch

// Gradients sketches what the parameters have gathered. Call it inside torch.Do.
func Gradients(parameters []*nn.Parameter) Sketches {
	sketches := Sketches{}
	for _, p := range parameters {
		if gradient := p.Value.Grad(); gradient != nil {
			sketches[p.Name] = NewSketch(gradient.Floats())
		}
	}
	return sketches
}

// Match fails the test unless s has the tensors of want, each within this share
// of its norm. Tensors that are zero but for rounding, as the gradient of
// attention's key bias is, are measured against a hundredth of the largest norm.
func (s Sketches) Match(t testing.TB, what string, want Sketches, tolerance float64) {
	t.Helper()
	names := slices.Sorted(maps.Keys(want))
	if got := slices.Sorted(maps.Keys(s)); len(names) == 0 || !slices.Equal(got, names) {
		t.Errorf("%s: got the tensors %v, want %v", what, got, names)
		return
	}
	var floor, worst float64
	for _, sketch := range want {
		floor = max(floor, sketch[0]/100)
	}
	for _, name := range names {
		miss := Distance(new(s[name])[:], new(want[name])[:]) / max(want[name][0], floor)
		if worst = max(worst, miss); !(miss <= tolerance) {
			t.Errorf("%s of %s: got %.7g, want %.7g", what, name, s[name], want[name])
		}
	}
	t.Logf("%s: largest relative difference %.2g", what, worst)
}

// Distance is the largest difference between two lists. It is infinite if their
// lengths differ or either holds a NaN.
func Distance[T float32 | float64](a, b []T) (largest float64) {
	if len(a) != len(b) {
		return math.Inf(1)
	}
	for i := range a {
		largest = max(largest, math.Abs(float64(a[i])-float64(b[i])))
	}
	if math.IsNaN(largest) {
		return math.Inf(1)
	}
	return largest
}
