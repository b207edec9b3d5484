package torch

import "github.com/sugarme/gotch/libtch"

// Reshape gives the same elements another shape, in which one size may be -1.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	return result(func(out *handle) { libtch.AtgReshape(out, t.handle(), int64s(shape), len(shape)) })
}

// Transpose swaps two dimensions.
func (t *Tensor) Transpose(a, b int) *Tensor {
	return result(func(out *handle) { libtch.AtgTranspose(out, t.handle(), int64(a), int64(b)) })
}

// ColumnMajor is a copy of a matrix that keeps each column together in memory.
func (t *Tensor) ColumnMajor() *Tensor {
	return unary(libtch.AtgContiguous, t.Transpose(0, 1)).Transpose(0, 1).Scale(1)
}

// Expand is a view that repeats the dimensions of size 1 to fill a shape. A size of -1 stays as it is.
func (t *Tensor) Expand(shape ...int) *Tensor {
	return result(func(out *handle) { libtch.AtgExpand(out, t.handle(), int64s(shape), len(shape), 0) })
}

// Narrow is a view of part of one dimension.
func (t *Tensor) Narrow(dim, start, length int) *Tensor {
	return result(func(out *handle) { libtch.AtgNarrow(out, t.handle(), int64(dim), int64(start), int64(length)) })
}

// Select is a view of one index of a dimension, which disappears.
func (t *Tensor) Select(dim, index int) *Tensor {
	return result(func(out *handle) { libtch.AtgSelect(out, t.handle(), int64(dim), int64(index)) })
}

// Rows copies the listed indices of the first dimension.
func (t *Tensor) Rows(indices *Tensor) *Tensor {
	return result(func(out *handle) { libtch.AtgIndexSelect(out, t.handle(), 0, indices.handle()) })
}

// Gather gives t[i, indices[i, j]] for every i and j.
func (t *Tensor) Gather(indices *Tensor) *Tensor {
	return result(func(out *handle) { libtch.AtgGather(out, t.handle(), -1, indices.handle(), 0) })
}

// Pick gives t[i, columns[i]] for every row i.
func (t *Tensor) Pick(columns []int) *Tensor {
	return t.Gather(t.Device().Ints(columns, len(columns), 1)).Reshape(-1)
}

// Scatter is t with t[i, indices[i, j]] replaced by values[i, j].
func (t *Tensor) Scatter(indices, values *Tensor) *Tensor {
	return result(func(out *handle) { libtch.AtgScatter(out, t.handle(), -1, indices.handle(), values.handle()) })
}

// Cat joins tensors along a dimension.
func Cat(dim int, tensors ...*Tensor) *Tensor {
	handles := make([]handle, len(tensors))
	for i, t := range tensors {
		handles[i] = t.handle()
	}
	return result(func(out *handle) { libtch.AtgCat(out, handles, len(handles), int64(dim)) })
}
