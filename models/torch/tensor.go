package torch

// #include "internal/fused/fused.h"
import "C"

import (
	"unsafe"

	"github.com/sugarme/gotch/libtch"
)

type handle = libtch.Ctensor

// Tensor is a libtorch tensor. Using one after its scope ended is an error.
type Tensor struct{ c handle }

func (t *Tensor) handle() handle {
	if t.c == nil {
		Failf("internal error, please report it: a tensor was used after it was freed")
	}
	return t.c
}

// adopt puts a new handle into the innermost scope.
func adopt(c handle) *Tensor {
	check()
	if depth == 0 {
		panic("torch: tensors can be made only inside Do")
	}
	t := &Tensor{c}
	live++
	Counted.Operations++
	scoped = append(scoped, t)
	return t
}

// result makes a call that returns its tensor through a pointer, as all of
// gotch's generated ones do.
func result(call func(out *handle)) *Tensor {
	var out handle
	call(&out)
	return adopt(out)
}

// Retain returns the same tensor outside any scope. It lives until Free.
func (t *Tensor) Retain() *Tensor {
	kept := &Tensor{libtch.AtShallowClone(t.handle())}
	check()
	live++
	return kept
}

// Free releases a retained tensor. It does nothing to a nil or freed one.
func (t *Tensor) Free() {
	if t != nil && t.c != nil {
		libtch.AtFree(t.c)
		t.c = nil
		live--
	}
}

// FromBytes copies little-endian, row-major data into a tensor. Up to 2 MiB, it does not wait for a GPU.
func (d Device) FromBytes(data []byte, dtype DType, shape ...int) *Tensor {
	count := 1
	for _, size := range shape {
		count *= size
	}
	if len(data) != count*dtype.Size() {
		Failf("%d bytes do not make a %v tensor of shape %v", len(data), dtype, shape)
	}
	refuseInReplay("upload a tensor")
	pointer := unsafe.Pointer(unsafe.SliceData(data))
	sizes := (*C.int64_t)(unsafe.SliceData(int64s(shape)))
	return adopt(handle(C.reask_upload(pointer, sizes, C.int(len(shape)), C.int(dtype), C.int(d))))
}

// Floats makes an fp32 tensor. Without a shape it is a vector.
func (d Device) Floats(values []float32, shape ...int) *Tensor {
	return fromSlice(d, values, Float32, shape)
}

// Ints makes an int64 tensor. Without a shape it is a vector.
func (d Device) Ints(values []int, shape ...int) *Tensor { return fromSlice(d, values, Int64, shape) }

func fromSlice[T int | float32](d Device, values []T, dtype DType, shape []int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	return d.FromBytes(bytesOf(values), dtype, shape...)
}

// Zeros makes a tensor of zeros.
func (d Device) Zeros(dtype DType, shape ...int) *Tensor {
	return result(func(out *handle) { libtch.AtgZeros(out, int64s(shape), len(shape), int32(dtype), int32(d)) })
}

// Full makes a tensor of one value.
func (d Device) Full(value float64, dtype DType, shape ...int) *Tensor {
	t := d.Empty(dtype, shape...)
	t.Fill(value)
	return t
}

// ZerosLike makes zeros of this tensor's shape, type, device and order in memory.
func (t *Tensor) ZerosLike() *Tensor { return unary(libtch.AtgZerosLike, t) }

// Range makes the int64 vector from start to before end.
func (d Device) Range(start, end int) *Tensor {
	from, to := libtch.AtsInt(int64(start)), libtch.AtsInt(int64(end))
	defer libtch.AtsFree(from)
	defer libtch.AtsFree(to)
	return result(func(out *handle) { libtch.AtgArangeStart(out, from, to, int32(Int64), int32(d)) })
}

// Empty makes a tensor of arbitrary values, whose memory costs nothing until it is written.
func (d Device) Empty(dtype DType, shape ...int) *Tensor {
	return result(func(out *handle) { libtch.AtgEmpty(out, int64s(shape), len(shape), int32(dtype), int32(d)) })
}

// Shape gives the size of each dimension.
func (t *Tensor) Shape() []int {
	shape := make([]int, libtch.AtDim(t.handle()))
	if len(shape) > 0 {
		libtch.AtShape(t.c, unsafe.Pointer(&shape[0]))
	}
	check()
	return shape
}

// Len counts the elements.
func (t *Tensor) Len() int {
	count := 1
	for _, size := range t.Shape() {
		count *= size
	}
	return count
}

// DType gives the element type.
func (t *Tensor) DType() DType { return DType(libtch.AtScalarType(t.handle())) }

// Device says where the tensor lives.
func (t *Tensor) Device() Device { return Device(libtch.AtDevice(t.handle())) }

// Floats copies the elements out, row by row. Like Ints, Bytes and Item, it waits for the device.
func (t *Tensor) Floats() []float32 { return toSlice[float32](t, Float32) }

// Ints copies the elements out, row by row.
func (t *Tensor) Ints() []int { return toSlice[int](t, Int64) }

// Bytes copies the elements out as little-endian fp32.
func (t *Tensor) Bytes() []byte { return bytesOf(t.Floats()) }

// Item is the value of a tensor of one element.
func (t *Tensor) Item() float64 { return float64(t.Floats()[0]) }

func toSlice[T int | float32](t *Tensor, dtype DType) []T {
	refuseInReplay("wait for the device")
	Counted.Waits++
	values := make([]T, t.Len())
	if len(values) > 0 {
		Scope(func() {
			libtch.AtCopyData(t.To(dtype).c, unsafe.Pointer(&values[0]), uint(len(values)), uint(dtype.Size()))
			check()
		})
	}
	return values
}

// Trainable makes Backward gather a gradient for this tensor.
func (t *Tensor) Trainable() {
	result(func(out *handle) { libtch.AtgSetRequiresGrad(out, t.handle(), 1) })
}

// Backward adds the gradient of this scalar to every trainable tensor behind it.
func (t *Tensor) Backward() {
	libtch.AtBackward(t.handle(), 0, 0)
	check()
}

// Grad is the gradient gathered so far, or nil if Backward never reached the tensor.
func (t *Tensor) Grad() *Tensor {
	grad := result(func(out *handle) { libtch.AtgGrad(out, t.handle()) })
	if !libtch.AtDefined(grad.c) {
		return nil
	}
	return grad
}

// libtorch exists only for 64-bit, little-endian machines, so these two need not copy.

func int64s(values []int) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

func bytesOf[T int | float32](values []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(element)))
}

func flag(on bool) int32 {
	if on {
		return 1
	}
	return 0
}
