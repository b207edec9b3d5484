package torch_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/torch"
)

func vector(values ...float32) *torch.Tensor { return torch.CPU.Floats(values) }

func TestFailuresComeBackFromDoAndFreeEverything(t *testing.T) {
	for want, fail := range map[string]func(){
		"libtorch: The size of tensor a": func() { vector(1, 2).Add(vector(1, 2, 3)) },
		"libtorch: selected index k":     func() { vector(1, 2).TopK(3) },
		"libtorch: index out of range":   func() { vector(1, 2).Rows(torch.CPU.Ints([]int{2})) },
		"does not require grad":          func() { vector(1).Backward() },
		"8 bytes do not make":            func() { torch.CPU.Floats([]float32{1, 2}, 3) },
		"our own":                        func() { torch.Failf("our own") },
		"internal error":                 func() { panic("a bug") },
	} {
		before := torch.Live()
		err := torch.Do(func() error {
			vector(1)
			torch.Record(func() {
				torch.Compute(func() *torch.Tensor { fail(); return vector(2) })
			})
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		tiny.Do(t, func() {
			if torch.Live() != before || torch.Recording() || vector(3).Item() != 3 {
				t.Errorf("%q left %d tensors, and recording %v", want, torch.Live()-before, torch.Recording())
			}
		})
	}
}

func TestDoKeepsTheIdentityOfErrors(t *testing.T) {
	cause := errors.New("cause")
	for _, work := range []func() error{
		func() error { return cause },
		func() error { torch.Failf("wrapped: %w", cause); return nil },
	} {
		if err := torch.Do(work); !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
	}
}

func TestScopesFreeAllButWhatIsKept(t *testing.T) {
	before := torch.Live()
	var retained *torch.Tensor
	tiny.Do(t, func() {
		torch.Scope(func() { retained = vector(1).Scale(2).Retain() })
		computed := torch.Compute(func() *torch.Tensor { return retained.Scale(3).Scale(4) })
		if torch.Live() != before+2 || computed.Item() != 24 {
			t.Errorf("%d tensors live, and the result is %v", torch.Live()-before, computed.Item())
		}
	})
	tiny.Do(t, func() {
		if torch.Live() != before+1 || retained.Item() != 2 {
			t.Errorf("%d tensors live, and the retained one is %v", torch.Live()-before, retained.Item())
		}
		retained.Free()
		retained.Free()
	})
	if torch.Live() != before {
		t.Errorf("%d tensors are left", torch.Live()-before)
	}
}

func TestUseAfterFreeIsAnError(t *testing.T) {
	var escaped *torch.Tensor
	tiny.Do(t, func() { escaped = vector(1) })
	for name, use := range map[string]func(){
		"receiver": func() { escaped.Exp() },
		"argument": func() { vector(1).Add(escaped) },
		"list":     func() { torch.Cat(0, vector(1), escaped) },
		"read":     func() { escaped.Floats() },
		"retain":   func() { escaped.Retain() },
	} {
		err := torch.Do(func() error { use(); return nil })
		if err == nil || !strings.Contains(err.Error(), "after it was freed") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNestedRecordRestoresTheMode(t *testing.T) {
	var x *torch.Tensor
	err := torch.Do(func() error {
		x = vector(3)
		x.Trainable()
		torch.Record(func() {
			torch.Record(func() {})
			x.Mul(x).Sum().Backward()
		})
		if got := x.Grad().Item(); got != 6 || torch.Recording() {
			t.Errorf("the gradient is %v, and recording %v", got, torch.Recording())
		}
		x.Mul(x).Sum().Backward()
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "does not require grad") {
		t.Errorf("a backward pass outside Record gave %v", err)
	}
}

func TestGoroutinesKeepTheirOwnResultsAndErrors(t *testing.T) {
	before := torch.Live()
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for range 20 {
				err := torch.Do(func() error {
					x := vector(float32(worker))
					x.Trainable()
					torch.Record(func() { x.Mul(x).Sum().Backward() })
					if worker%2 == 1 {
						x.Reshape(worker + 1)
					}
					return fmt.Errorf("gradient %v", x.Grad().Item())
				})
				want := fmt.Sprintf("gradient %d", 2*worker)
				if worker%2 == 1 {
					want = fmt.Sprintf("shape '[%d]'", worker+1)
				}
				if !strings.Contains(err.Error(), want) {
					t.Errorf("got %q, want %q", err, want)
				}
			}
		})
	}
	group.Wait()
	if torch.Live() != before {
		t.Errorf("%d tensors are left", torch.Live()-before)
	}
}

func TestDropoutFollowsTheSeed(t *testing.T) {
	tiny.Do(t, func() {
		drop := func(seed uint64) []float32 {
			torch.Seed(seed)
			return vector(slices.Repeat([]float32{3}, 100)...).Dropout(0.25).Floats()
		}
		first := drop(10)
		if !slices.Equal(first, drop(10)) || slices.Equal(first, drop(20)) {
			t.Error("want the same mask for the same seed, and only for it")
		}
		slices.Sort(first)
		if !slices.Equal(slices.Compact(first), []float32{0, 4}) {
			t.Errorf("got the values %v, want 0 and 4", first)
		}
	})
}
