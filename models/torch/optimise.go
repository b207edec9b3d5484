package torch

// #include "internal/fused/fused.h"
import "C"

import "unsafe"

// These go over all of a model's parameters, which on a GPU takes a few operations and not hundreds.

func raws(tensors []*Tensor) (first *unsafe.Pointer, count C.int) {
	handles := make([]unsafe.Pointer, len(tensors))
	for i, t := range tensors {
		handles[i] = raw(t)
	}
	return unsafe.SliceData(handles), C.int(len(handles))
}

// SumOfSquares adds up the squares of all elements of the tensors, of which there is at least one.
func SumOfSquares(tensors ...*Tensor) *Tensor {
	return adopt(handle(C.reask_sum_of_squares(raws(tensors))))
}

// Zero sets all elements of the tensors to zero.
func Zero(tensors ...*Tensor) {
	if len(tensors) > 0 {
		C.reask_zero(raws(tensors))
		check()
	}
}

// AdamW is the settings of one update, as in PyTorch.
type AdamW struct {
	Step                               int // from 1
	Rate, Beta1, Beta2, Decay, Epsilon float64
	Clip                               float64 // multiplies the gradients; at most 1
}

// Update goes over the parameters once. Each has its value, its gradient, and the moving
// averages of the gradient and of its square, all laid out alike.
func (a AdamW) Update(parameters [][4]*Tensor) {
	if len(parameters) == 0 {
		return
	}
	var tensors []*Tensor
	for _, p := range parameters {
		tensors = append(tensors, p[:]...)
	}
	first, count := raws(tensors)
	C.reask_adamw(first, count, C.int(a.Step), C.double(a.Rate), C.double(a.Beta1), C.double(a.Beta2),
		C.double(a.Decay), C.double(a.Epsilon), C.double(a.Clip))
	check()
}
