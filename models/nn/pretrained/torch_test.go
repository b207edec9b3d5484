package pretrained

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"
)

// The files in testdata are written by bench/reference/pickles.py.
func saved(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".bin")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestBothFormatsOfTorchGiveTheirTensors(t *testing.T) {
	for _, format := range []string{"archive", "sequence"} {
		tensors, err := parseTorch(saved(t, format))
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]struct {
			shape  []int
			values []float32
		}{
			"table":     {[]int{2, 3}, []float32{0, 1, 2, 3, 4, 5}},
			"tied":      {[]int{2, 3}, []float32{0, 1, 2, 3, 4, 5}},
			"turned":    {[]int{3, 2}, []float32{0, 3, 1, 4, 2, 5}},
			"part":      {[]int{2}, []float32{4, 5}},
			"parameter": {[]int{2}, []float32{1, 1}},
			"scalar":    {nil, []float32{7}},
		} {
			got := tensors[name]
			data, _ := binary.Append(nil, binary.LittleEndian, want.values)
			if got.Type != Float32 || !slices.Equal(got.Shape, want.shape) || !bytes.Equal(got.Bytes(), data) {
				t.Errorf("%s: %s is %s %v %v", format, name, got.Type, got.Shape, got.Bytes())
			}
		}
		if half := tensors["half"]; half.Type != Float16 || !bytes.Equal(half.Bytes(), []byte{0x00, 0x3c}) {
			t.Errorf("%s: half is %s %v", format, half.Type, half.Bytes())
		}
	}
}

func TestAPickleThatCallsAFunctionIsRefused(t *testing.T) {
	_, err := parseTorch(saved(t, "code"))
	if err == nil || !strings.Contains(err.Error(), `print", and reask runs no pickled code`) {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatIsCutShortIsRefused(t *testing.T) {
	for _, format := range []string{"archive", "sequence"} {
		data := saved(t, format)
		for size := range len(data) {
			if _, err := parseTorch(data[:size]); err == nil {
				t.Errorf("%s: %d of its %d bytes were taken", format, size, len(data))
			}
		}
	}
}

func FuzzParseTorch(f *testing.F) {
	for _, name := range []string{"archive", "sequence", "code"} {
		f.Add(saved(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tensors, _ := parseTorch(data)
		for name, tensor := range tensors {
			size := elementSizes[tensor.Type]
			for _, length := range tensor.Shape {
				size *= length
			}
			if got := len(tensor.Bytes()); got != size || size > len(data) {
				t.Errorf("%s of shape %v has %d bytes, from a file of %d", name, tensor.Shape, got, len(data))
			}
		}
	})
}
