package pretrained

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// This file reads what torch.save writes, following torch/serialization.py: a pickle
// of views, and beside it the storages that they look into.

const maxDimensions = 8

var storageTypes = map[global]string{
	"torch.DoubleStorage": "F64", "torch.FloatStorage": Float32, "torch.HalfStorage": Float16,
	"torch.BFloat16Storage": BFloat16, "torch.LongStorage": "I64", "torch.IntStorage": "I32",
	"torch.ShortStorage": "I16", "torch.CharStorage": "I8", "torch.ByteStorage": "U8", "torch.BoolStorage": "BOOL",
}

// storage names a run of elements in the file.
type storage struct{ key, elements string }

// view is a tensor whose storage has not been read yet. It counts in elements.
type view struct {
	storage
	offset         int
	shape, strides []int
}

// storage reads a persistent id: ("storage", class, key, device, length), and in old files a None after it.
func (u *unpickler) storage(id tuple) storage {
	if len(id) < 5 || len(id) > 5 && id[5] != nil {
		u.fail(errMalformed)
		return storage{}
	}
	class := as[global](u, id[1])
	if storageTypes[class] == "" {
		u.fail(fmt.Errorf("it has a storage of the class %.60q", class))
	}
	return storage{as[string](u, id[2]), storageTypes[class]}
}

// call stands in for the functions that a state dict is built with.
func (u *unpickler) call(function global, arguments tuple) any {
	switch {
	case function == "collections.OrderedDict" && len(arguments) == 0:
		return dict{}
	case function == "torch._utils._rebuild_parameter" && len(arguments) > 0:
		return arguments[0]
	case function == "torch._utils._rebuild_tensor_v2" && len(arguments) >= 4:
		return view{
			storage: as[storage](u, arguments[0]),
			offset:  as[int](u, arguments[1]),
			shape:   u.sizes(arguments[2]),
			strides: u.sizes(arguments[3]),
		}
	}
	u.fail(fmt.Errorf("it calls %.60q, and reask runs no pickled code", function))
	return nil
}

func (u *unpickler) sizes(value any) (sizes []int) {
	items := as[tuple](u, value)
	if len(items) > maxDimensions {
		u.fail(errMalformed)
		return nil
	}
	for _, item := range items {
		sizes = append(sizes, as[int](u, item))
	}
	return sizes
}

// views runs the pickle of a state dict.
func (u *unpickler) views() map[string]view {
	views := map[string]view{}
	for name, value := range as[dict](u, u.load()) {
		v, isTensor := value.(view)
		if !isTensor {
			u.fail(fmt.Errorf("its entry %.60q is not a tensor", name))
		}
		views[name] = v
	}
	return views
}

func parseTorch(data []byte) (map[string]Tensor, error) {
	parse := parseSequence
	if bytes.HasPrefix(data, []byte("PK")) {
		parse = parseArchive
	}
	views, storages, err := parse(data)
	if err != nil {
		return nil, err
	}
	tensors := map[string]Tensor{}
	for name, v := range views {
		tensor, fits := v.into(storages[v.key])
		if !fits {
			return nil, fmt.Errorf("%.60q lies outside its storage", name)
		}
		tensors[name] = tensor
	}
	return tensors, nil
}

// parseArchive reads the format of PyTorch 1.6 and later, a zip file without compression.
func parseArchive(data []byte) (views map[string]view, storages map[string][]byte, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, err
	}
	var u unpickler
	storages = map[string][]byte{}
	for _, file := range archive.File {
		start, err := file.DataOffset()
		switch {
		case err != nil:
			return nil, nil, err
		case file.Method != zip.Store:
			return nil, nil, errors.New("it is compressed, which torch.save never does")
		case start < 0 || start > int64(len(data)) || file.CompressedSize64 > uint64(len(data))-uint64(start):
			return nil, nil, io.ErrUnexpectedEOF
		}
		content := data[start:][:file.CompressedSize64]
		_, name, _ := strings.Cut(file.Name, "/")
		switch {
		case name == "data.pkl":
			u.rest = content
		case name == "byteorder" && string(content) != "little":
			return nil, nil, errors.New("its numbers are big-endian")
		case strings.HasPrefix(name, "data/"):
			storages[strings.TrimPrefix(name, "data/")] = content
		}
	}
	views = u.views()
	return views, storages, u.err
}

// parseSequence reads the earlier format: five pickles, and then each storage after its length.
func parseSequence(data []byte) (views map[string]view, storages map[string][]byte, err error) {
	const magic = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."
	rest, isTorch := bytes.CutPrefix(data, []byte(magic))
	if !isTorch {
		return nil, nil, errors.New("torch.save did not write it")
	}
	u := unpickler{rest: rest}
	u.load() // the format's version
	u.load() // a description of the machine
	views = u.views()
	keys := as[*list](&u, u.load())
	if u.err != nil {
		return nil, nil, u.err
	}
	sizes := map[string]int{}
	for _, v := range views {
		sizes[v.key] = elementSizes[v.elements]
	}
	storages = map[string][]byte{}
	for _, item := range keys.items {
		key := as[string](&u, item)
		storages[key] = u.take(u.number(8) * sizes[key])
	}
	return views, storages, u.err
}

// into gives the tensor that a view sees in its storage, unless it reaches outside.
func (v view) into(stored []byte) (t Tensor, fits bool) {
	t = Tensor{Type: v.elements, Shape: v.shape}
	if slices.Contains(v.shape, 0) {
		return t, true
	}
	size := elementSizes[v.elements]
	available := len(stored)/size - v.offset
	if v.offset < 0 || available < 1 || len(v.strides) != len(v.shape) {
		return t, false
	}
	span, count := 1, 1 // the elements from its first to its last, and those that it has
	for i, length := range slices.Backward(v.shape) {
		stride := v.strides[i]
		// Limiting count as well keeps strides of zero from making a huge tensor of a small file.
		if length < 0 || length > available/count || stride < 0 || length > 1 && stride > (available-span)/(length-1) {
			return t, false
		}
		if length > 1 && stride != count {
			t.strides = v.strides
		}
		span += (length - 1) * stride
		count *= length
	}
	t.data = stored[v.offset*size:][:span*size]
	return t, true
}
