package pretrained

import (
	"bytes"
	"slices"
	"syscall"
)

// The element types that a network can take, as safetensors names them.
const (
	Float32  = "F32"
	Float16  = "F16"
	BFloat16 = "BF16"
)

// elementSizes are in bytes.
var elementSizes = map[string]int{
	"F64": 8, Float32: 4, Float16: 2, BFloat16: 2, "I64": 8, "I32": 4, "I16": 2, "I8": 1, "U8": 1, "BOOL": 1,
}

// Tensor is a tensor in a file. It is valid until its Folder is closed.
type Tensor struct {
	Type  string
	Shape []int

	data    []byte
	strides []int  // in elements; nil if the data is in row-major order
	file    []byte // the mapping that holds the data
}

// Bytes gives the elements in row-major order. Check the Shape first: a few stored bytes can stand for very many.
func (t Tensor) Bytes() []byte {
	if t.strides == nil {
		return t.data
	}
	size := elementSizes[t.Type]
	var ordered []byte
	var walk func(dimension, at int)
	walk = func(dimension, at int) {
		if dimension == len(t.Shape) {
			ordered = append(ordered, t.data[at*size:][:size]...)
			return
		}
		for i := range t.Shape[dimension] {
			walk(dimension+1, at+i*t.strides[dimension])
		}
	}
	walk(0, 0)
	return ordered
}

// Evict lets go of the pages that were read, which would double the memory of loading.
func (t Tensor) Evict() {
	_ = syscall.Madvise(t.file, syscall.MADV_DONTNEED) // it is only advice
}

func (t Tensor) equal(u Tensor) bool {
	defer t.Evict()
	defer u.Evict()
	return t.Type == u.Type && slices.Equal(t.Shape, u.Shape) && bytes.Equal(t.Bytes(), u.Bytes())
}
