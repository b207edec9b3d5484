package torch

// #include "internal/fused/fused.h"
import "C"

import "cmp"

// capturing is true while the operations of a Replay are being recorded.
var capturing bool

func refuseInReplay(what string) {
	if capturing {
		Failf("internal error, please report it: a replayed step cannot %s", what)
	}
}

// Replay runs one step many times. On a GPU, where calling for a small operation takes
// longer than doing it, the step is recorded as a CUDA graph, and then costs one call.
//
// So the step must do the same operations every time, and keep all that changes in tensors
// that it overwrites in place. It cannot upload or read any. Only one Replay can be under way.
type Replay struct {
	Device Device
	Step   func()

	runs int
	each Counts // of a step
}

// Run takes the step once more.
func (r *Replay) Run() {
	r.runs++
	switch {
	case r.runs == 1 || !r.Device.IsGPU():
		// Libraries set themselves up in the first, which they cannot do in a graph.
		Scope(r.Step)
	case r.Device == CPU:
		r.restricted()
	case r.runs == 2:
		r.capture()
		r.replay()
	default:
		r.replay()
		Counted.Work += r.each.Work
		Counted.Scores += r.each.Scores
	}
}

// restricted runs the step, and refuses what a graph cannot hold.
func (r *Replay) restricted() {
	before := Counted
	capturing = true
	defer func() { capturing = false }()
	Scope(r.Step)
	r.each = Counts{Work: Counted.Work - before.Work, Scores: Counted.Scores - before.Scores}
}

func (r *Replay) capture() {
	C.reask_begin_capture(C.int(r.Device))
	check()
	failed := try(func() error {
		r.restricted()
		return nil
	})
	// The stream is of no use until its capture has ended. The step's own failure says more than that of the end.
	ended := try(func() error {
		C.reask_end_capture()
		check()
		return nil
	})
	if err := cmp.Or(failed, ended); err != nil {
		Failf("%w", err)
	}
}

func (r *Replay) replay() {
	C.reask_replay()
	check()
}
